"""Noticing a lock that the core would wait for on the event loop, which freezes everything."""

import inspect
import sys

import filelock

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def watch_locks(monkeypatch):
    """Gives a list, which gains the name of each coroutine of the core that does so."""
    found, acquire = [], filelock.BaseFileLock.acquire

    def watched(lock, *args, **kwargs):
        frame = sys._getframe(1) if lock.timeout else None
        while frame and not frame.f_code.co_flags & _ASYNC:
            frame = frame.f_back
        if frame and frame.f_globals["__name__"].startswith("council_tui.core"):
            found.append(f"{frame.f_code.co_qualname} waits for {lock.lock_file}")
        return acquire(lock, *args, **kwargs)

    monkeypatch.setattr(filelock.BaseFileLock, "acquire", watched)
    return found
