"""The Council library. Only the names in `__init__.pyi` are public."""

import lazy_loader

# Each name is loaded on first use, so that the app can draw before the engine has been read.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
