"""What one call's code shows, besides what it prints: charts, images, HTML and Markdown."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from itertools import count
from typing import Any

from py_agent.messages import File
from py_agent.toolkit import charts
from py_agent.toolkit.files import shown_media_type
from py_agent.toolkit.jsonio import JsonObject
from py_agent.workspace import Workspace

MOST_OUTPUTS = 20
_MOST_IMAGES_FOR_MODEL = 8
_LONGEST_MARKUP = 200_000
_LONGEST_SUMMARY = 2000

#: Best first. Images lead, as HTML is shown without its scripts and styles.
_METHODS = {
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/svg+xml": "_repr_svg_",
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "application/json": "_repr_json_",
}
_EXTENSIONS = {"image/png": "png", "image/jpeg": "jpg", "image/svg+xml": "svg"}


class Outputs:
    """Lives for one call. Each method returns the text that the model reads instead."""

    def __init__(self, files: Workspace) -> None:
        #: For the chat, in order, each with a `type` and its `text`. An image's text is its path.
        self.displays: list[JsonObject] = []
        #: For a model with vision.
        self.images: list[File] = []
        self._files = files
        self._count = 0

    @property
    def has_markup(self) -> bool:
        """Images alone need no `displays`, as the chat draws those that were saved."""
        return any(each["type"] != "image" for each in self.displays)

    def add(self, value: Any) -> str:
        chart, bundle = charts.display_of(value), None
        if not chart:
            bundle = _ask(value, "_repr_mimebundle_", include=None, exclude=None)
            chart = charts.display_in_bundle(bundle)
        if chart:
            return self._add_chart(chart)
        kind, data = _richest_form(value, bundle)
        if kind is None:
            return repr(value)
        if kind in _EXTENSIONS:
            return self.add_image(kind, data.encode() if isinstance(data, str) else data, "image")
        plain = repr(value)
        if re.search(r" at 0x[0-9a-fA-F]+>$", plain):
            plain = _without_tags(data) if kind == "text/html" else str(data)
        if kind == "application/json":
            return plain
        if problem := self._problem(len(data)):
            return f"{plain}\n{problem}"
        if kind == "text/html":
            self.displays.append({"type": "html", "text": data})
            if re.search(r"(?i)<(script|iframe)", data):
                return f"{plain}\n[What its scripts or frames would draw is not shown.]"
        else:
            self.displays.append({"type": "markdown", "text": data})
        return plain

    def add_image(self, kind: str, data: bytes, stem: str, saved_as: str | None = None) -> str:
        """Saves it among the conversation's files, unless the code has done so."""
        if problem := self._problem():
            return problem
        names = (f"{stem}-{number}.{_EXTENSIONS[kind]}" for number in count(1))
        path = saved_as or next(name for name in names if name not in self._files)
        if not saved_as:
            self._files.write(path, data)
        self.displays.append({"type": "image", "text": path})
        if (shown := shown_media_type(data)) and len(self.images) < _MOST_IMAGES_FOR_MODEL:
            self.images.append(File(path, shown, b64encode(data).decode()))
        return f"[Shown to the user: {path}]"

    def _add_chart(self, chart: JsonObject) -> str:
        if problem := self._problem():
            return problem
        self.displays.append(chart)
        return charts.describe(chart)

    def _problem(self, characters: int = 0) -> str | None:
        if characters > _LONGEST_MARKUP:
            return f"[Not shown to the user: it has over {_LONGEST_MARKUP:,} characters.]"
        self._count += 1
        if self._count > MOST_OUTPUTS:
            return f"[Not shown to the user: a call may show {MOST_OUTPUTS} things.]"
        return None


def _richest_form(value: Any, bundle: Any) -> tuple[str | None, Any]:
    if isinstance(value, type):
        return None, None
    for kind, method in _METHODS.items():
        data = bundle.get(kind) if isinstance(bundle, dict) else None
        if data is None:
            data = _ask(value, method)
        if kind in ("image/png", "image/jpeg") and isinstance(data, str):
            with suppress(ValueError):
                data = b64decode(data)
        wanted = {"image": (str, bytes), "text": str}.get(kind.partition("/")[0], (dict, list))
        if data and isinstance(data, wanted):  # type: ignore[arg-type]
            return kind, data
    return None, None


def _ask(value: Any, method: str, **options: Any) -> Any:
    """None if it has no such form. A library may offer one that needs a package which is absent."""
    if not hasattr(type(value), method):
        return None
    try:
        data = getattr(value, method)(**options)
    except Exception:
        return None
    # The second of a pair is metadata.
    return data[0] if isinstance(data, tuple) and data else data


def _without_tags(html: str) -> str:
    # Not at the top, which would put its table of entities in what every site starts with.
    from html import unescape

    start = html[: 50 * _LONGEST_SUMMARY]
    start = re.sub(r"(?i)</(tr|p|li|h\d|div)>|<br\s*/?>", "\0", start)
    text = unescape(re.sub(r"(?is)<(style|script).*?(</\1>|$)|<[^<>]*>", " ", start))
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\0"))))
    return text if len(text) <= _LONGEST_SUMMARY else f"{text[:_LONGEST_SUMMARY]} [...]"
