"""Has a Python that starts in a worktree import the worktree's code.

An editable install names the user's checkout, and tests would pass or fail on the wrong files.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location

_CHECKOUT = os.environ.get("COUNCIL_REDIRECT_FROM", "") + os.sep
_WORKTREE = os.environ.get("COUNCIL_REDIRECT_TO", "") + os.sep
_PREFIXES = [os.path.realpath(each) + os.sep for each in (sys.prefix, sys.base_prefix)]
_PYTHONS = tuple(each for each in _PREFIXES if not _CHECKOUT.startswith(each))
# Setuptools names what it makes for an editable install so.
_MARK = "__editable__"


def _moved(path: str) -> str:
    real = os.path.realpath(path) + os.sep
    # The interpreter and its packages may well be inside the checkout.
    is_installed = f"{os.sep}site-packages{os.sep}" in real or real.startswith(_PYTHONS)
    if is_installed or not real.startswith(_CHECKOUT) or real.startswith(_WORKTREE):
        return path
    return (_WORKTREE + real[len(_CHECKOUT) :]).rstrip(os.sep)


class _Redirect:
    """For the editable installs that add an import hook, or a tree of links."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, _: object = None) -> "ModuleSpec | None":
        if path is not None:
            return None
        hooks = [each for each in sys.meta_path if "editable" in each.__module__]
        links = [each for each in sys.path if _MARK in each and os.path.isdir(each)]
        for spec in [PathFinder.find_spec(name, links), *(h.find_spec(name, None) for h in hooks)]:
            if spec and spec.origin and _moved(spec.origin) != spec.origin:
                if not os.path.exists(_moved(spec.origin)):
                    raise ModuleNotFoundError(
                        f"No module named {name!r} in this worktree", name=name
                    )
                return spec_from_file_location(name, _moved(spec.origin))
        return None


def _remap_setuptools() -> None:
    """Its hook also serves namespace packages, and modules that a package has lost."""
    for finder in [module for name, module in sys.modules.items() if name.startswith(_MARK)]:
        packages, spaces = getattr(finder, "MAPPING", {}), getattr(finder, "NAMESPACES", {})
        packages.update({name: _moved(path) for name, path in packages.items()})
        spaces.update({name: list(map(_moved, paths)) for name, paths in spaces.items()})


sys.path[:] = [each if _MARK in each else _moved(each) for each in sys.path]
_remap_setuptools()
sys.meta_path.insert(0, _Redirect)
