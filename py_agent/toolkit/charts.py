"""Recognises a Vega-Lite chart, gives the display that is stored for it, and describes it."""

import re
import sys
from typing import Any

from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject

#: web/src/charts/element.ts has the same limit.
_MOST_CHARACTERS = 1_000_000
#: More would seldom fit, and converting a large data frame can exhaust a sandbox's memory.
_MOST_ROWS = 50_000
_MOST_DISPLAYS = 20
#: Stored in place of a specification, so that the chat can say why there is no chart.
_TOO_LARGE = {"usermeta": {"tooLarge": True}}
_ROWS_AND_DEFAULTS = ("values", "datasets", "config", "usermeta")
_MEDIA_TYPE = re.compile(r"application/vnd\.vega-?lite\.v\d+[+.]json")


def is_altair(value: Any) -> bool:
    altair = sys.modules.get("altair")
    return isinstance(value, getattr(altair, "TopLevelMixin", ()))


def display_of(value: Any) -> JsonObject | None:
    """For an Altair chart, or a dict whose `$schema` names Vega-Lite."""
    is_spec = isinstance(value, dict) and "vega-lite" in str(value.get("$schema"))
    return _display(value) if is_spec or is_altair(value) else None


def display_in_bundle(bundle: Any) -> JsonObject | None:
    """For what `_repr_mimebundle_` returned."""
    forms = bundle.items() if isinstance(bundle, dict) else ()
    return next((_display(spec) for kind, spec in forms if _MEDIA_TYPE.fullmatch(str(kind))), None)


def display_in_json(text: str) -> JsonObject | None:
    return display_of(_parsed(text)) if "vega-lite" in text else None


def with_stored_charts(details: Any) -> Any:
    """A tool's `details`, with each chart among its `displays` in the form that is stored."""
    if not (displays := _displays(details)):
        return details
    stored = [
        _display(each.get("spec", each.get("text"))) if _is_chart(each) else display_of(each)
        for each in displays
    ]
    return {**details, "displays": [new or old for new, old in zip(stored, displays, strict=True)]}


def descriptions(details: Any, content: str) -> list[str]:
    """The model's line for each chart of a result, unless its `content` has that already."""
    displays = _displays(details)
    lines = [describe(each) for each in displays[:_MOST_DISPLAYS] if _is_chart(each)]
    if any(map(_is_chart, displays[_MOST_DISPLAYS:])):
        lines.append(f"[More charts are not shown: a call may show {_MOST_DISPLAYS} things.]")
    return [line for line in lines if line not in content]


def describe(display: JsonObject) -> str:
    """One short line for the model, which has none of the data."""
    spec = display["spec"]
    if spec == _TOO_LARGE:
        return _not_shown("it is too large. Aggregate or sample its data, and drop unused columns")
    nodes = list(jsonio.objects_in(spec, _ROWS_AND_DEFAULTS))
    marks = [_inner(node["mark"], "type") for node in nodes if "mark" in node]
    sources = [node["data"] for node in nodes if isinstance(node.get("data"), dict)]
    if any("url" in source for source in sources):
        return _not_shown("its data is a URL, and a chart fetches nothing. Put the rows in it")
    if "image" in marks:
        return _not_shown("image marks are not drawn")
    if not marks:
        return _not_shown("it is not a Vega-Lite specification with a mark")
    facts = [f"{_listed(marks, ' + ')} chart"]
    if title := _listed([_inner(spec.get("title"), "text")], ""):
        facts[0] += f' "{title}"'
    if fields := _listed([node.get("field") for node in nodes], ", "):
        facts.append(f"fields: {fields}")
    tables = [source.get("values") for source in sources]
    if isinstance(spec.get("datasets"), dict):
        tables += spec["datasets"].values()
    if counts := [len(table) for table in tables if isinstance(table, list)]:
        facts.append(f"rows: {max(counts):,}")
    if missing := _listed(_missing_fields(nodes, tables), ", "):
        facts.append(f"but no row has {missing} (a dot in a name needs a backslash before it)")
    return f"[Shown to the user: {'; '.join(facts)}]"


def _missing_fields(nodes: list[JsonObject], tables: list[Any]) -> list[str]:
    """Empty if a transform may have made them."""
    rows = [row for table in tables if isinstance(table, list) for row in table]
    names = {name for row in rows if isinstance(row, dict) for name in row}
    if not names or any("transform" in node or "sequence" in node for node in nodes):
        return []
    fields = (field for node in nodes if isinstance(field := node.get("field"), str))
    return [f for f in fields if re.split(r"(?<!\\)[.[]", f)[0].replace("\\", "") not in names]


def _not_shown(reason: str) -> str:
    return f"[A chart is not shown to the user: {reason}.]"


def _displays(details: Any) -> list[Any]:
    displays = details.get("displays") if isinstance(details, dict) else None
    return list(displays) if isinstance(displays, list | tuple) else []


def _is_chart(display: Any) -> bool:
    return isinstance(display, dict) and display.get("type") == "vega-lite"


def _display(spec: Any) -> JsonObject:
    if is_altair(spec):
        spec = _from_altair(spec)
    elif isinstance(spec, str):
        spec = _parsed(spec)
    text = jsonio.dumps(spec if isinstance(spec, dict) else {})
    # A copy, since code may change its dict and show it again.
    spec = jsonio.loads(text) if len(text) <= _MOST_CHARACTERS else _TOO_LARGE
    return {"type": "vega-lite", "spec": spec}


def _from_altair(chart: Any) -> Any:
    altair = sys.modules["altair"]
    # Any other transformer puts the data in a file or on a server.
    with altair.data_transformers.enable("default", max_rows=_MOST_ROWS):
        try:
            return chart.to_dict()
        except altair.MaxRowsError:
            return _TOO_LARGE


def _parsed(text: str) -> Any:
    try:
        return jsonio.loads(text)
    except ValueError:
        return None


def _inner(value: Any, name: str) -> Any:
    """A mark or a title is a string, or an object that holds one. A title may be several lines."""
    value = value.get(name) if isinstance(value, dict) else value
    return " ".join(map(str, value)) if isinstance(value, list) else value


def _listed(values: list[Any], separator: str) -> str:
    names = dict.fromkeys(" ".join(each.split()) for each in values if isinstance(each, str))
    text = separator.join(names)
    return text if len(text) <= 120 else f"{text[:120]}…"
