import time


def eventually(condition, timeout_s=90, pause_s=0.2):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause_s)
