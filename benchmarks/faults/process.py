"""A real `nextfix run`, to be watched and mistreated."""

import re
import signal
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from nextfix_services.broker.tether import start_tethered, stop_tethered

T = TypeVar("T")

NEXTFIX = (sys.executable, "-m", "nextfix_services")
PATIENCE_S = 240


def wait_until(condition: Callable[[], T], what: str, every_s: float = 0.05) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE_S} s for {what}")
        time.sleep(every_s)
    return result


def http_get(url: str) -> tuple[int, str]:
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class Process:
    def __init__(self, command: Sequence[object], log: Path) -> None:
        self._log = log
        with log.open("wb") as file:
            self._child = start_tethered(command, stdout=file, stderr=file)
        self.pid = self._child.pid

    @property
    def log(self) -> str:
        return self._log.read_text()

    @property
    def url(self) -> str:
        return self.wait_for(r"ready: .* at (http://[\d.:]+)")[1]

    @property
    def exit_status(self) -> int | None:
        return self._child.poll()

    def wait_for(self, pattern: str) -> re.Match[str]:
        """For a line in the log. It is a failure if the process ends first."""

        def found() -> re.Match[str] | None:
            ended = self.exit_status is not None
            match = re.search(pattern, self.log)
            if ended and not match:
                raise RuntimeError(f"a worker ended before it logged {pattern!r}:\n{self.log}")
            return match

        return wait_until(found, f"{pattern!r} in {self._log}", every_s=0.02)

    def ready(self) -> "Process":
        self.wait_for("ready: ")
        return self

    def metric(self, name: str) -> float:
        """The sum of the samples that start with this."""
        lines = http_get(f"{self.url}/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def signal(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def kill(self) -> None:
        stop_tethered(self._child, grace_s=0)

    def stop(self) -> None:
        """With SIGTERM."""
        if status := stop_tethered(self._child, grace_s=60):
            raise RuntimeError(f"a worker stopped with status {status}:\n{self.log}")
