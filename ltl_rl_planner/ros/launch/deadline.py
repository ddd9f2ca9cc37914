"""End this process with a given exit code, even if it is stuck in a library that holds Python's lock."""

import ctypes
import time

_IN_A_THREAD = 2  # SIGEV_THREAD


class _Event(ctypes.Structure):
    """Linux's `struct sigevent`."""

    _fields_ = (
        ("value", ctypes.c_void_p),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("unused", ctypes.c_byte * 48),
    )


def exit_within(seconds: int, code: int) -> None:
    """A Python thread or signal handler would need that lock, so a POSIX timer calls `_exit(code)` directly."""
    library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    event = _Event(code, 0, _IN_A_THREAD, ctypes.cast(library._exit, ctypes.c_void_p))
    if library.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)) == 0:
        library.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, seconds, 0), None)
