"""How the window shares the processor, and Python's lock, with the threads that compute."""

import sys

SLOW_PASS_SECONDS = 0.03
"""The window does not wait for work that takes longer."""

# The window lets go of the GIL many times a frame, and by default would wait 5 ms each time to get it back.
_BUSY_SWITCH_SECONDS = 0.0002
_USUAL_SWITCH_SECONDS = sys.getswitchinterval()
_DRAWING_SHARE = 0.16
_LONGEST_REST_SECONDS = 0.4


def share_the_lock(others_compute: bool) -> None:
    sys.setswitchinterval(_BUSY_SWITCH_SECONDS if others_compute else _USUAL_SWITCH_SECONDS)


def rest_after(processor_seconds: float) -> float:
    """While training runs flat out and the user only watches, frames get a small share of the time."""
    return min(_LONGEST_REST_SECONDS, processor_seconds * (1 / _DRAWING_SHARE - 1))
