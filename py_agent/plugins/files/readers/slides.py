"""Reads a PowerPoint file, after putting each slide's shapes in the order that they are read in."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from secrets import token_hex
from xml.etree.ElementTree import Element, SubElement

from py_agent.plugins.files.readers.archive import (
    Archive,
    attribute,
    name_of,
    plain_text,
    relationship,
)
from py_agent.plugins.files.readers.charts import chart_text
from py_agent.plugins.files.readers.document import (
    Content,
    Document,
    comment,
    numbered,
    shifted,
)
from py_agent.plugins.files.readers.prose import read_prose

_SLIDE = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
#: Frames are larger than their text, and neighbours often overlap by this much of their size.
_MARGIN = 0.15


@dataclass(frozen=True)
class _Shape:
    element: Element
    #: Where it begins and ends, across the slide and then down it.
    spans: tuple[tuple[float, float], ...]


def open_slides(archive: Archive, main: str) -> Document:
    paths = archive.related(main, "slide")
    listed = archive.parse(main).iterfind("{*}sldIdLst/{*}sldId")
    slides = [paths.get(relationship(each)) for each in listed]

    @cache
    def texts() -> dict[int, str]:
        # anydoc runs the slides together, so each begins with a mark.
        mark, parse = token_hex(8), cache(archive.parse)
        authors = {
            each.get("id", ""): each.get("name", "")
            for tree in archive.trees(main, "commentAuthors|authors")
            for each in tree
        }
        trees = {
            path: _arranged(archive, path, f"{mark}{index}", parse, authors)
            for index, path in enumerate(slides)
            if path
        }
        # anydoc sets the speaker's notes off as a quotation.
        content = read_prose(archive.changed(trees), "pptx", quote="Notes: ")
        pieces = re.split(rf"(?:- )?{mark}(\d+)", content.text)
        return dict(zip(map(int, pieces[1::2]), pieces[2::2], strict=True))

    def read(index: int) -> Content:
        if index not in texts():
            return Content("", "damaged")
        return Content(texts()[index].strip())

    return Document("slide", numbered(len(slides)), read)


def _arranged(
    archive: Archive,
    path: str,
    mark: str,
    parse: Callable[[str], Element],
    authors: dict[str, str],
) -> Element:
    slide = archive.parse(path)
    for run in slide.iterfind(".//{*}r"):
        offset, text = attribute(run.find("{*}rPr"), "baseline"), run.find("{*}t")
        if offset.strip("0%") and text is not None:
            text.text = shifted(text.text or "", is_raised=offset[0] != "-")
    layouts = [*archive.related(path, "slideLayout").values()]
    layouts += [p for each in layouts for p in archive.related(each, "slideMaster").values()]
    charts = archive.related(path, "chart|chartEx")
    tree = slide.findall("{*}cSld/{*}spTree")[0]
    titles, placed, rest = [], [], []
    for shape in _shapes(tree, [parse(each) for each in layouts]):
        element, holder = shape.element, shape.element.find(".//{*}ph")
        kind = attribute(holder, "type")
        if chart := charts.get(relationship(element.find(".//{*}chart"))):
            placed.append(replace(shape, element=_text_shape(chart_text(archive.parse(chart)))))
        elif kind in ("ftr", "dt"):
            rest.append(_text_shape(plain_text(element)))
        elif kind in ("title", "ctrTitle"):
            titles.append(element)
        elif shape.spans and (plain_text(element) or name_of(element) == "graphicFrame"):
            if kind != "sldNum":
                placed.append(shape)
        else:
            rest.append(element)
    comments = [
        comment(
            plain_text(each) or each.findtext("{*}text", ""), authors.get(each.get("authorId", ""))
        ).strip()
        for part in archive.trees(path, "comments")
        for each in part
    ]
    opening = f"{mark}\n[This slide is hidden.]" if slide.get("show") in ("0", "false") else mark
    tree[:] = [
        _text_shape(opening),
        *titles,
        *_in_order(placed),
        *rest,
        *map(_text_shape, comments),
    ]
    return slide


def _shapes(group: Element, layouts: Sequence[Element]) -> Iterator[_Shape]:
    """Out of their groups, and in the coordinates of this one's parent."""
    frame = group.find("{*}grpSpPr/{*}xfrm")
    outer, inner = _spans(frame), _spans(frame, "chOff", "chExt")
    for element in group:
        name = name_of(element)
        if name == "grpSp":
            found = list(_shapes(element, layouts))
        elif name in ("sp", "cxnSp", "pic", "graphicFrame", "AlternateContent"):
            found = [_Shape(element, _spans(_frame(element, layouts)))]
        else:
            continue
        for shape in found:
            if shape.spans and outer and inner and all(end > start for start, end in inner):
                shape = replace(shape, spans=tuple(map(_mapped, shape.spans, inner, outer)))
            yield shape


def _mapped(
    span: tuple[float, float], inner: tuple[float, float], outer: tuple[float, float]
) -> tuple[float, float]:
    scale = (outer[1] - outer[0]) / (inner[1] - inner[0])
    return outer[0] + (span[0] - inner[0]) * scale, outer[0] + (span[1] - inner[0]) * scale


def _frame(shape: Element, layouts: Sequence[Element]) -> Element | None:
    """A placeholder with no frame has that of its match in the layout, or else in the master."""
    holder, sources = shape.find(".//{*}ph"), [shape]
    for layout, key, default in zip(layouts, ("idx", "type"), ("0", "body"), strict=False):
        sources += (
            each
            for each in layout.iterfind(".//{*}sp")
            for other in each.iterfind(".//{*}ph")
            if holder is not None and other.get(key, default) == holder.get(key, default)
        )
    return next((frame for each in sources for frame in each.iterfind(".//{*}xfrm")), None)


def _spans(
    frame: Element | None, offset: str = "off", extent: str = "ext"
) -> tuple[tuple[float, float], ...]:
    if frame is None:
        return ()
    place, size = frame.find(f"{{*}}{offset}"), frame.find(f"{{*}}{extent}")
    starts = [float(attribute(place, axis) or 0) for axis in "xy"]
    return tuple(
        (start, start + float(attribute(size, f"c{axis}") or 0))
        for start, axis in zip(starts, "xy", strict=True)
    )


def _in_order(shapes: list[_Shape]) -> Iterator[Element]:
    """Down the slide, and column by column where shapes stand side by side."""
    regions: list[list[_Shape]] = []
    for band in _apart(shapes, 1):
        if regions and _continues(regions[-1], band):
            regions[-1] += band
        else:
            regions.append(band)
    above: list[list[_Shape]] = []
    for region in regions:
        columns, rows = _apart(region, 0), _apart(region, 1)
        if len(columns) == 1:
            under = [n for n, each in enumerate(above, 1) if len(_apart(each + region, 0)) == 1]
            if len(under) == 1:
                yield _text_shape(f"[Under column {under[0]}]")
            yield from (each.element for each in sorted(region, key=lambda s: s.spans[::-1]))
            continue
        above = columns
        # A grid may be meant to be read across, as labels and their values are.
        is_grid = sum(len(row) > 1 for row in rows) > 1
        for number, column in enumerate(columns, 1):
            if not is_grid:
                yield _text_shape(f"[Column {number} of {len(columns)}]")
                yield from _in_order(column)
            for place, row in enumerate(rows if is_grid else (), 1):
                if cell := [shape for shape in row if shape in column]:
                    yield _text_shape(f"[Column {number}, row {place}]")
                    yield from _in_order(cell)


def _continues(region: list[_Shape], band: list[_Shape]) -> bool:
    """Whether the band lies under the region's columns, and joins none of them."""
    columns = len(_apart(region, 0))
    return columns > 1 and len(_apart(region + band, 0)) >= columns


def _apart(shapes: list[_Shape], axis: int) -> list[list[_Shape]]:
    """Split wherever there is a gap along an axis."""
    groups: list[list[_Shape]] = []
    reach = float("-inf")
    for shape in sorted(shapes, key=lambda each: each.spans[axis]):
        start, end = shape.spans[axis]
        margin = (end - start) * _MARGIN
        if start + margin > reach:
            groups.append([])
        groups[-1].append(shape)
        reach = max(reach, end - margin)
    return groups


def _text_shape(text: str) -> Element:
    shape = Element(f"{_SLIDE}sp")
    paragraph = SubElement(SubElement(shape, f"{_SLIDE}txBody"), f"{_DRAWING}p")
    SubElement(SubElement(paragraph, f"{_DRAWING}pPr"), f"{_DRAWING}buNone")
    for line in text.split("\n"):
        SubElement(SubElement(paragraph, f"{_DRAWING}r"), f"{_DRAWING}t").text = line
        SubElement(paragraph, f"{_DRAWING}br")
    return shape
