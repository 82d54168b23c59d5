"""Child processes that cannot outlive this one."""

import subprocess
from collections.abc import Sequence
from typing import Any

# The command takes the shell's place. Beside it a watcher waits for the end of a pipe that only
# we hold open, which comes however we die, and then kills their process group.
_WATCH = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-'


def start_tethered(command: Sequence[object], **options: Any) -> "subprocess.Popen[bytes]":
    """Closing the child's `stdin` kills it. It has its own session, out of Ctrl-C's reach."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCH, "tether", *map(str, command)],
        stdin=subprocess.PIPE,
        start_new_session=True,
        **options,
    )


def stop_tethered(child: "subprocess.Popen[bytes]", grace_s: float) -> int:
    """Ask the child to stop, kill it after `grace_s`, and return its exit status."""
    assert child.stdin is not None
    try:
        if grace_s:
            child.terminate()
        return child.wait(grace_s)
    except subprocess.TimeoutExpired:
        child.kill()
        return child.wait()
    finally:
        child.stdin.close()
