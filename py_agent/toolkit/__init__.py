"""What the loop and any plugin use to treat files, JSON, streams, secrets and time alike."""

import lazy_loader

# `__init__.pyi` lists the exports. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
