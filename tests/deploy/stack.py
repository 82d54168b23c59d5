"""The Compose file's services as local processes: its commands, environment and health checks.

Only places change. Volumes become folders, and every address becomes a free port on loopback.
"""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from nextfix_services.broker.node import Broker, free_port
from nextfix_services.broker.tether import start_tethered, stop_tethered
from tests.deploy.programs import ROOT, compose_services, program


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.services = compose_services()
        self.kafka_ports = {port: free_port() for port in ("9092", "19092", "19093")}
        self.http_ports = {name: free_port() for name in self.services}
        self.processes = {}

    def url(self, name):
        return f"http://127.0.0.1:{self.http_ports[name]}"

    def localise(self, name, text):
        ports = self.kafka_ports | {"6066": self.http_ports[name]}
        text = re.sub(r"0\.0\.0\.0|\bkafka(?=:)", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), text)
        for volume in self.services[name].get("volumes", []):
            (self.folder / volume["source"]).mkdir(exist_ok=True)
            text = text.replace(volume["target"], str(self.folder / volume["source"]))
        return text

    def environment(self, name):
        own = self.services[name].get("environment", {})
        return {variable: self.localise(name, value) for variable, value in own.items()}

    def launch(self, name, command, log=None):
        """Run a command as if in that service's container."""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | self.environment(name) | {"PATH": path}
        with (self.folder / f"{log or name}.log").open("ab") as file:
            arguments = [self.localise(name, str(part)) for part in command]
            process = start_tethered(
                arguments, env=variables, cwd=self.folder, stdout=file, stderr=file
            )
        self.callback(stop_tethered, process, 0)
        return process

    def finish(self, name, command, log):
        assert self.launch(name, command, log).wait() == 0, self.log(log)

    def start(self, name):
        service = self.services[name]
        command = [*(service["entrypoint"] or ["nextfix"]), *service["command"]]
        self.processes[name] = self.launch(name, command)
        return self.processes[name]

    def is_healthy(self, name):
        assert self.processes[name].poll() is None, self.log(name)
        kind, *command = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        check = self.launch(name, command, log="health")
        return check.wait() == 0

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start_kafka(self):
        settings = {
            variable.removeprefix("KAFKA_").lower().replace("_", "."): value
            for variable, value in self.environment("kafka").items()
        }
        del settings["log.dirs"]
        self.broker = Broker(self.folder / "broker", self.kafka_ports["9092"], settings)
        self.callback(self.broker.stop)
        self.broker.start()

    def start_prometheus(self):
        """With the shipped rules and targets, scraped every second so that rates come quickly."""
        config = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(ROOT / "deploy/prometheus" / f) for f in config["rule_files"]]
        [job] = config["scrape_configs"]
        [found_by_dns] = job.pop("dns_sd_configs")
        address = f"127.0.0.1:{found_by_dns['port']}"
        targets = [self.localise(name, address) for name in found_by_dns["names"]]
        job["static_configs"] = [{"targets": targets}]
        file = self.folder / "prometheus.yml"
        file.write_text(yaml.safe_dump(config))
        command = [
            program("prometheus"),
            f"--config.file={file}",
            f"--storage.tsdb.path={self.folder / 'tsdb'}",
            f"--web.listen-address=127.0.0.1:{self.http_ports['prometheus']}",
        ]
        self.callback(stop_tethered, start_tethered(command, stderr=subprocess.DEVNULL), 0)
