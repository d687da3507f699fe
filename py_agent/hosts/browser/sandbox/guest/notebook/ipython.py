"""Stands in for `IPython.display`, which models import out of habit."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any


class _Shown:
    kind = ""

    def __init__(self, data: Any = None, url: Any = None, filename: Any = None, **_: Any) -> None:
        if url:
            raise ValueError("There is no network, so a URL cannot be shown.")
        self.data: Any = Path(filename).read_text("utf-8") if filename else data

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {self.kind: self.data}


class HTML(_Shown):
    kind = "text/html"


class Markdown(_Shown):
    kind = "text/markdown"


class Latex(_Shown):
    kind = "text/latex"


class Math(Latex):
    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {self.kind: f"$${self.data.strip('$')}$$"}


class SVG(_Shown):
    kind = "image/svg+xml"

    def __init__(self, data: Any = None, url: Any = None, filename: Any = None, **_: Any) -> None:
        is_path = str(data).endswith(".svg")
        super().__init__(data, url, data if is_path else filename)


class Image(_Shown):
    def __init__(self, data: Any = None, url: Any = None, filename: Any = None, **_: Any) -> None:
        super().__init__(data, url)
        self.data = image = data if isinstance(data, bytes) else Path(filename or data).read_bytes()
        self.kind = "image/jpeg" if image.startswith(b"\xff\xd8") else "image/png"


def install(display: Callable[..., None]) -> None:
    package = module_from_spec(ModuleSpec("IPython", None, is_package=True))
    module = module_from_spec(ModuleSpec("IPython.display", None))
    vars(module).update({each.__name__: each for each in (HTML, Markdown, Latex, Math, SVG, Image)})
    vars(module).update(display=display, clear_output=lambda wait=False: None)
    # matplotlib and pandas ask these of any IPython that they find.
    vars(package).update(display=module, get_ipython=lambda: None, version_info=(9, 0, 0, ""))
    sys.modules.update({"IPython": package, "IPython.display": module})
