import time


def until(condition, seconds=120, every=0.1):
    """The first true result. The time is only a bound on a hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s")
        time.sleep(every)
    return result
