import psutil

from benchmarks.faults.process import wait_until


def monitor_of(worker):
    (child,) = wait_until(
        lambda: [c for c in psutil.Process(worker.pid).children() if is_monitor(c)], "the monitor"
    )
    return child


def is_monitor(process):
    try:
        return any("spawn_main" in word for word in process.cmdline())
    except psutil.Error:
        return False


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
