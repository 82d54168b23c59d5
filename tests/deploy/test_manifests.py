"""The Compose file, the Kubernetes manifests and the dashboards, as their own tools read them."""

import re

import pytest
import yaml

from deploy.grafana.generate import FOLDER, dashboards
from nextfix_services.cli import main
from tests.deploy.programs import ROOT, compose_services, output


def assert_understood(arguments, variables):
    """A misspelt variable would be ignored in silence."""
    command = main.get_command(None, arguments[0])
    command.make_parser(command.context_class(command)).parse_args(list(arguments[1:]))
    known = {parameter.envvar for parameter in command.params}
    assert {name for name in variables if name.startswith("NEXTFIX_")} <= known


@pytest.mark.tools
@pytest.mark.parametrize("overrides", [(), ("docker-compose.gpu.yml",)])
def test_compose_is_pinned_confined_and_on_loopback(overrides):
    services = compose_services(*overrides)
    for name, service in services.items():
        assert re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert service["cap_drop"] == ["ALL"] and "user" not in service
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert "healthcheck" in service or name in ("setup", "fleet")
        variables = service.get("environment", {})
        assert not [variable for variable in variables if re.search("(PASSWORD|TOKEN)$", variable)]
        for volume in service.get("volumes", []):
            assert volume["type"] == "volume" or (ROOT / volume["source"]).exists()
        if service["image"].startswith("nextfix:") and not service["entrypoint"]:
            assert_understood(service["command"], variables)
    with_gpu = [name for name, service in services.items() if "deploy" in service]
    assert with_gpu == (["predictor"] if overrides else [])


@pytest.mark.tools
@pytest.mark.parametrize("folder", ["base", "trained", "gpu", "learning"])
def test_kubernetes_has_probes_resources_and_options_that_exist(folder):
    objects = list(yaml.safe_load_all(output("kustomize", "build", f"deploy/kubernetes/{folder}")))
    [settings] = [o for o in objects if o["kind"] == "ConfigMap"]
    pods = [o["spec"]["template"]["spec"] for o in objects if o["kind"] == "Deployment"]
    assert len(pods) >= 2 and "Secret" not in {o["kind"] for o in objects}
    gpus = 0
    for pod in pods:
        [container] = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= container.keys()
        assert {"cpu", "memory"} <= container["resources"]["requests"].keys()
        assert {m["name"] for m in container["volumeMounts"]} == {v["name"] for v in pod["volumes"]}
        assert container["envFrom"][0]["configMapRef"]["name"] == settings["metadata"]["name"]
        own = [variable["name"] for variable in container.get("env", [])]
        assert_understood(container["args"], [*settings["data"], *own])
        gpus += container["resources"]["limits"].get("nvidia.com/gpu", 0)
    assert gpus == (folder == "gpu")


@pytest.mark.tools
def test_the_cron_job_retrains_on_the_workers_archive_and_store():
    objects = yaml.safe_load_all(output("kustomize", "build", "deploy/kubernetes/learning"))
    found = {o["metadata"]["name"] if o["kind"] == "Deployment" else o["kind"]: o for o in objects}
    worker = found["nextfix-worker"]["spec"]["template"]["spec"]
    job = found["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    [container], settings = job["containers"], found["ConfigMap"]["data"]
    assert container["envFrom"][0]["configMapRef"]["name"] == found["ConfigMap"]["metadata"]["name"]
    assert_understood(container["args"], ["NEXTFIX_ARCHIVE"])
    assert {"NEXTFIX_ARCHIVE", "NEXTFIX_MODEL"} <= settings.keys()
    assert sorted(job["volumes"], key=str) == sorted(worker["volumes"], key=str)
    assert job["securityContext"] == worker["securityContext"]


def test_the_dashboards_are_what_the_code_generates():
    written = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert written == dashboards(), "run: python -m deploy.grafana.generate"
