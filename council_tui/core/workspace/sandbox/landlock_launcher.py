"""Confines itself with Landlock and becomes the command: `SCRIPT PLAN FOLDER COMMAND...`.

It runs as a script, with nothing but the standard library. The numbers are the kernel's.
"""

import ctypes
import errno
import json
import os
import signal
import struct
import sys

# `os.execvp` imports it, by when Python's own files may be out of reach.
import warnings  # noqa: F401

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER = 1, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE = 1 << 14
_CONTROL_DEVICE = 1 << 15
_REACH_SOCKET = 1 << 16
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _CONTROL_DEVICE
_DROP_CAPABILITY, _NO_NEW_PRIVILEGES, _SET_FILTER = 24, 38, 22
# For each processor: its tag in a filter, and the number of `socket`.
_PROCESSORS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_RING_SETUP, _LOCAL_SOCKET, _ROUTING_SOCKET = 425, 1, 16


def version() -> int:
    """Of Landlock in this kernel. Below 1 if there is none."""
    return _call("syscall", _CREATE, None, 0, 1, checked=False) if sys.platform == "linux" else 0


def can_close_the_network() -> bool:
    return os.uname().machine in _PROCESSORS and struct.calcsize("P") == 8


def _call(name: str, *arguments: object, checked: bool = True) -> int:
    whole = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*whole)
    if checked and result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _confine(listed: list[str], read: list[str], write: list[str]) -> None:
    known = version()
    every = (1 << 15) - 1 | _CONTROL_DEVICE * (known >= 5) | _REACH_SOCKET * (known >= 9)
    # The last part keeps signals and abstract sockets within the sandbox.
    handled = struct.pack("QQQ", every, 0, 3 * (known >= 6))
    rules = _call("syscall", _CREATE, handled, len(handled), 0)
    reading, writing = _EXECUTE | _READ_FILE | _READ_FOLDER, every & ~_MAKE_DEVICES
    # Semaphores are files there, which any program with worker processes makes.
    for paths, rights in ((listed, _READ_FOLDER), (read, reading), ([*write, "/dev/shm"], writing)):
        for path in paths:
            try:
                opened = os.open(path, os.O_PATH | os.O_CLOEXEC)
            except OSError:
                continue
            allowed = rights if os.path.isdir(path) else rights & _FOR_FILES
            _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", allowed, opened), 0)
            os.close(opened)
    _call("syscall", _RESTRICT, rules, 0)
    os.close(rules)


def _close_the_network() -> None:
    """Landlock knows only TCP and UDP, and those only in later versions. A filter knows all."""
    tag, socket = _PROCESSORS[os.uname().machine]
    load, equals, at_least, give = 0x20, 0x15, 0x35, 0x06
    allow, refuse = 0x7FFF0000, 0x00050000
    # An operation, how far to jump if it holds and if not, and its operand.
    steps = [
        (load, 0, 0, 4),
        (equals, 0, 9, tag),
        (load, 0, 0, 0),
        (at_least, 7, 0, 0x40000000),
        (equals, 6, 0, _RING_SETUP),
        (equals, 0, 4, socket),
        (load, 0, 0, 16),
        (equals, 2, 0, _LOCAL_SOCKET),
        (equals, 1, 0, _ROUTING_SOCKET),
        (give, 0, 0, refuse | errno.ENETUNREACH),
        (give, 0, 0, allow),
        (give, 0, 0, refuse | errno.ENOSYS),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))
    _call("prctl", _SET_FILTER, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)


def _drop_capabilities() -> None:
    """Root in a container would otherwise keep its powers."""
    for number in range(64):
        _call("prctl", _DROP_CAPABILITY, number, 0, 0, 0, checked=False)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))


def _main(plan_text: str, folder: str, *command: str) -> None:
    plan = json.loads(plan_text)
    try:
        os.chdir(folder)
        _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        _confine(plan["list"], plan["read"], plan["write"])
        _drop_capabilities()
        if not plan["network"] and can_close_the_network():
            _close_the_network()
        # Python ignores these, and a command would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"Landlock: {command[0]}: {error.strerror}")


if __name__ == "__main__":
    _main(*sys.argv[1:])
