import time


def eventually(condition, timeout_s=90):
    """Wait for a true value. Asking a server that is not up yet counts as false."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            if value := condition():
                return value
        except TypeError:
            pass
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.2)
