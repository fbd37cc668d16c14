"""Waiting for something, with a deadline that suits a busy machine."""
import random
import socket
import time


def wait_until(condition, what, timeout_s=60, pause_s=0.05):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what}"
        time.sleep(pause_s)
    return value


def free_port():
    """A loopback port that is free now, from outside the range that the kernel hands out."""
    for port in random.SystemRandom().sample(range(10000, 30000), 100):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise OSError("no free port on loopback")
