"""Reads the figures that an Office chart was last drawn from."""

from xml.etree.ElementTree import Element

from py_agent.plugins.files.readers.archive import attribute, plain_text
from py_agent.plugins.files.readers.number_formats import number_text, parse_format

_MOST_POINTS = 100_000


def chart_text(chart: Element) -> str:
    """Its titles, and a line for each series."""
    titles = " / ".join(filter(None, map(plain_text, chart.iterfind(".//{*}title"))))
    lines = [f"[Chart: {' '.join(titles.split())}]" if titles else "[Chart]"]
    is_1904 = attribute(chart.find("{*}date1904"), "val") in ("1", "true")
    # The labels on an axis of dates may be saved with no format.
    label_format = "General" if chart.find(".//{*}dateAx") is None else "yyyy-mm-dd"
    for series in chart.iterfind(".//{*}ser"):
        name = " ".join(each.text or "" for each in series.iterfind("{*}tx//{*}v"))
        labels = _points(series, ("cat", "xVal"), label_format, is_1904)
        values = _points(series, ("val", "yVal"), "General", is_1904)
        for at, size in _points(series, ("bubbleSize",), "General", is_1904).items():
            values[at] = f"{values.get(at, '')} (size {size})"
        pairs = (f"{labels.get(at, at + 1)} = {value}" for at, value in values.items())
        lines.append(f"{name or 'Series'}: {'; '.join(pairs)}")
    return "\n".join(lines if lines[1:] else [*lines, "[Its figures were not read.]"])


def _points(series: Element, names: tuple[str, ...], general: str, is_1904: bool) -> dict[int, str]:
    """By index. Where categories have several levels, an outer one lasts until the next."""
    found: dict[int, str] = {}
    caches = (each for name in names for each in series.iterfind(f"{{*}}{name}//{{*}}pt/.."))
    for depth, level in enumerate(caches):
        code = level.findtext("{*}formatCode")
        is_numeric = level.tag.endswith(("numCache", "numLit"))
        format = parse_format(general if code in (None, "General") else code, is_1904=is_1904)
        texts = {}
        for point in level.findall("{*}pt")[:_MOST_POINTS]:
            text = point.findtext("{*}v", "")
            if is_numeric and text[-1:].isdigit():
                text = (format or number_text)(float(text))
            texts[int(point.get("idx", 0))] = text
        outer = ""
        for at in found if depth else ():
            outer = texts.get(at, outer)
            found[at] = f"{outer} {found[at]}"
        found = found or texts
    return found
