"""Finds what an author wrote about a function's parameters and a class's fields."""

import ast
import inspect
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise
from textwrap import dedent
from typing import Annotated, Any, get_args, get_origin, get_type_hints

# Google's style, then NumPy's.
_HEADING = (
    r"(?m)^(?:Args|Arguments|Parameters|Params|Keyword Args):[ \t]*\n|^Parameters\n-{3,}[ \t]*\n"
)
# An entry is a line, and those indented further below it.
_BELOW = r".*\n(?:\n*(?P=indent)[ \t]+\S.*\n)*"
_LISTED = r"(?m)^(?P<indent>[ \t]*){name}(?: ?\(.*?\))?(?: ?:|$)" + _BELOW
_FIELD = r"(?m)^(?P<indent>[ \t]*)[:@](?:param|arg|type)\w* (?:[^:\n]* )?{name}:" + _BELOW


def split_docstring(function: Any, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """Its docstring without the entries for these parameters, and those entries by name."""
    text = inspect.getdoc(function) or ""
    if "\n" not in text:
        return text, {}
    from docstring_parser import parse

    described = {p.arg_name: p.description for p in parse(text).params if p.description}
    described = {name: entry for name, entry in described.items() if name in names}
    text += "\n"
    for name in described:
        text = re.sub(_FIELD.format(name=name), "", text)
    if described and (heading := re.search(_HEADING, text)):
        rest = text[heading.end() :]
        for name in described:
            rest = re.sub(_LISTED.format(name=name), "", rest, count=1)
        # Google's entries are indented, and NumPy's are not.
        is_empty = not re.match(r"\S" if "---" in heading[0] else r"\n*[ \t]+\S", rest)
        text = text[: heading.start() if is_empty else heading.end()] + rest
    return re.sub(r"\n{3,}", "\n\n", text).strip(), described


def field_descriptions(kind: type) -> dict[str, str]:
    """From a string under a field, an `Attributes:` section, or the field's annotation."""
    from docstring_parser import parse

    described = {}
    with suppress(NameError):
        for name, hint in get_type_hints(kind, include_extras=True).items():
            described[name] = annotated_text(hint)
    for base in reversed(kind.__mro__):
        if base.__module__.partition(".")[0] not in ("builtins", "typing", "pydantic"):
            listed = parse(inspect.cleandoc(base.__doc__ or "")).params
            described |= {field.arg_name: field.description or "" for field in listed}
            described |= _strings_under_fields(base)
    return {name: text for name, text in described.items() if text}


def _strings_under_fields(kind: type) -> dict[str, str]:
    # docstring_parser can do this, but with a module that a page would have to wait for.
    try:
        definition = ast.parse(dedent(inspect.getsource(kind))).body[0]
    except (OSError, TypeError, SyntaxError):
        return {}  # It was made at run time, or ships as bytecode.
    found = {}
    for pair in pairwise(getattr(definition, "body", ())):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found


def annotated_text(hint: Any) -> str:
    """The text in `Annotated[str, "text"]`, which may be inside a union or a list."""
    if get_origin(hint) is Annotated:
        texts = [getattr(each, "documentation", each) for each in hint.__metadata__]
        return " ".join(text for text in texts if isinstance(text, str))
    return next(filter(None, map(annotated_text, get_args(hint))), "")
