"""The desktop's own clipboard. Some terminals ignore OSC 52, and some garble Chinese in it."""

import shutil
import subprocess
import sys
from collections.abc import Mapping


def copy_natively(text: str, environ: Mapping[str, str]) -> bool:
    """False over SSH or with no clipboard program, where only the terminal can do it."""
    programs = [
        (sys.platform == "darwin", ["pbcopy"]),
        ("WAYLAND_DISPLAY" in environ, ["wl-copy"]),
        ("DISPLAY" in environ, ["xclip", "-selection", "clipboard"]),
        ("DISPLAY" in environ, ["xsel", "--clipboard", "--input"]),
    ]
    argv = next((argv for suits, argv in programs if suits and shutil.which(argv[0])), None)
    if argv is None or "SSH_CONNECTION" in environ:
        return False
    quiet = subprocess.DEVNULL
    try:
        done = subprocess.run(
            argv, input=text.encode(), stdout=quiet, stderr=quiet, env=environ, timeout=3
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
