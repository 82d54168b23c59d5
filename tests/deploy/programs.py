"""The outside programs that .ci/install-tools installs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}{ROOT / '.tools/bin'}")
    assert found, f"{name} is missing: run .ci/install-tools"
    return found


def output(name, *arguments, **options):
    ended = subprocess.run(
        [program(name), *arguments], cwd=ROOT, capture_output=True, text=True, **options
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def compose_services(*overrides):
    files = [part for name in ("docker-compose.yml", *overrides) for part in ("-f", name)]
    return json.loads(output("docker-compose", *files, "config", "--format", "json"))["services"]
