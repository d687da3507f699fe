"""Works out how a page's CSS displays its elements. One that any screen can show is shown."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from .nodes import attribute
from .paths import file_at

#: The values of `display` and of `visibility` that hide.
HIDING = ("none", "hidden", "collapse")
#: Values of other properties that change what a text says.
_MEANINGFUL = re.compile(r"text-decoration(-line)?:.*line-through.*|white-space:pre(-wrap)?")
#: What a visitor brings about with no script.
_STATE = re.compile(r"(?<![\\:]):(checked|target|hover|focus(-within|-visible)?)(?![\w-])")
#: Lexbor matches ":is(a) b" only where a is b's parent, but matches "*:is(a) b" as it should.
_BARE_FUNCTION = re.compile(r"(?<![^\s>+~(,])(?=:(is|where|has)\()")
_STYLED = "[style*=display i], [style*=visibility i], [style*=line-through i], [style*=white-space]"
#: What the usual frameworks do, for a page that has its style sheet from another host.
_FRAMEWORKS = """@layer {
    .hidden, .d-none, .is-hidden, .invalid-feedback, .valid-feedback, .modal { display: none }
    [popover] { display: none }
    strike, .line-through, .text-decoration-line-through { text-decoration: line-through }
    .invisible, .is-invisible { visibility: hidden }
    .hidden:is([class*=":block"], [class*=":flex"], [class*=":grid"], [class*=":inline"],
        [class*=":table"]),
    .d-none:is([class*=" d-sm-"], [class*=" d-md-"], [class*=" d-lg-"], [class*=" d-xl-"]) {
        display: block
    }
}"""


@dataclass(frozen=True)
class Appearance:
    """What CSS does to one page's elements."""

    #: Each `display` that is set, or the `visibility` if that hides.
    displays: dict[LexborNode, str]
    struck_out: set[LexborNode]
    preformatted: set[LexborNode]


@dataclass(frozen=True)
class _Rule:
    """One selector's value for one property."""

    selector: str
    #: Those that a page must have for it to match, so that most rules need not be tried.
    classes: frozenset[str]
    property: str
    value: str
    #: Whether it is important, whether it is outside any layer, and its specificity.
    priority: tuple[bool, bool, int]


@dataclass(frozen=True)
class _Scope:
    """What a rule is inside."""

    #: The file that its URLs start from.
    base: str
    selectors: tuple[str, ...] = ()
    is_conditional: bool = False
    is_layered: bool = False
    importers: tuple[str, ...] = ()

    def on(self, media: str) -> "_Scope | None":
        """None if that is never a screen."""
        queries = {each.strip().removeprefix("only ") for each in media.lower().split(",")}
        if all(each.startswith("print") for each in queries):
            return None
        is_always = queries & {"", "all", "screen", "not print"}
        return self if is_always else replace(self, is_conditional=True)


class Styles:
    """A site's style sheets. It lives for one build, and reads each of them once."""

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self._folder = folder
        self._names = {name for name in names if name.lower().endswith(".css")}
        self._sheet = cache(self._read_sheet)
        self._embedded = cache(self._read_embedded)

    def appearance(self, page: LexborHTMLParser, base: str) -> Appearance:
        """`base` is the path that the page's relative URLs start from."""
        classes = {name for node in page.css("[class]") for name in _classes(node)}
        rules = [rule for rule in self._of_page(page, base) if rule.classes <= classes]
        # By node and property, the priority and the value of the winning declaration.
        winners: dict[tuple[LexborNode, str], tuple[tuple[int, ...], str]] = {}
        for rule in sorted(rules, key=lambda rule: rule.priority):
            for node in _matches(page, rule.selector):
                winners[node, rule.property] = rule.priority, rule.value
        for node in page.css(_STYLED):
            style = tinycss2.parse_blocks_contents(attribute(node, "style"))
            for name, value, is_important in _declarations(style):
                priority = is_important, 2
                if value in HIDING or priority >= winners.get((node, name), ((), ""))[0]:
                    winners[node, name] = priority, value
        shown = {node: value for (node, name), (_, value) in winners.items() if name == "display"}
        return Appearance(
            shown | {node: value for (node, _), (_, value) in winners.items() if value in HIDING},
            struck_out={node for node, name in winners if name.startswith("text-decoration")},
            preformatted={node for node, name in winners if name == "white-space"},
        )

    def _of_page(self, page: LexborHTMLParser, base: str) -> Iterator[_Rule]:
        yield from self._embedded(_FRAMEWORKS, _Scope(""))
        sheets = "style, link[rel~=stylesheet i]:not([rel~=alternate i]), link[as=style]"
        for node in page.css(f":is({sheets}):not(noscript *)"):
            # A script changes the media of a sheet that is loaded late.
            scope = _Scope(base).on("" if attribute(node, "onload") else attribute(node, "media"))
            if scope and node.tag == "style":
                css = node.text()
                yield from self._embedded(
                    css, scope if "@import" in css else replace(scope, base="")
                )
            elif scope:
                yield from self._linked(attribute(node, "href"), scope)

    def _linked(self, url: str, scope: _Scope) -> Sequence[_Rule]:
        name = file_at(url, scope.base, self._names)
        if name is None or name in scope.importers:
            return ()
        return self._sheet(replace(scope, base=name, importers=(*scope.importers, name)))

    def _read_sheet(self, scope: _Scope) -> Sequence[_Rule]:
        path = self._folder / scope.base
        nodes, _ = tinycss2.parse_stylesheet_bytes(path.read_bytes() if path.is_file() else b"")
        return list(self._rules(nodes, scope))

    def _read_embedded(self, css: str, scope: _Scope) -> Sequence[_Rule]:
        return list(self._rules(tinycss2.parse_stylesheet(css), scope))

    def _rules(self, nodes: Sequence[Any], scope: _Scope) -> Iterator[_Rule]:
        for name, value, is_important in _declarations(nodes):
            shows = name in ("display", "visibility") and value not in HIDING
            for selector in scope.selectors:
                # What is hidden only on some screens, or in some states, can be seen.
                if shows or not (scope.is_conditional or _STATE.search(selector)):
                    tokens = tinycss2.parse_component_value_list(selector)
                    priority = is_important, not scope.is_layered, _specificity(tokens)
                    classes = frozenset(_class_names(tokens))
                    yield _Rule(_STATE.sub(":is(*)", selector), classes, name, value, priority)
        for node in nodes:
            if node.type == "at-rule" and node.lower_at_keyword == "import":
                yield from self._imported(node.prelude, scope)
            elif getattr(node, "content", None) and (inner := _inside(node, scope)):
                yield from self._rules(tinycss2.parse_blocks_contents(node.content), inner)

    def _imported(self, prelude: Sequence[Any], scope: _Scope) -> Sequence[_Rule]:
        tokens = [each for each in prelude if each.type not in ("whitespace", "comment")]
        if not tokens:
            return ()
        url = (getattr(tokens[0], "arguments", None) or tokens)[0]
        layer, media = re.subn(r"^layer(\(.*?\))?", "", tinycss2.serialize(tokens[1:]))[::-1]
        inner = replace(scope, is_layered=scope.is_layered or bool(layer)).on(media)
        return self._linked(str(getattr(url, "value", "")), inner) if inner else ()


def _classes(node: LexborNode) -> list[str]:
    return attribute(node, "class").split()


def _matches(page: LexborHTMLParser, selector: str) -> list[LexborNode]:
    try:
        return page.css(_BARE_FUNCTION.sub("*", selector))
    except SelectolaxError:
        return []  # Such as a pseudo-element, or a state that only a browser knows.


def _declarations(nodes: Iterable[Any]) -> Iterator[tuple[str, str, bool]]:
    """Of those that matter: the property, its value, and whether it is important."""
    for node in nodes:
        if node.type == "declaration":
            name = node.lower_name
            value = " ".join(each.lower_value for each in node.value if each.type == "ident")
            if name in ("display", "visibility") or _MEANINGFUL.fullmatch(f"{name}:{value}"):
                yield name, value, node.important


def _inside(rule: Any, scope: _Scope) -> _Scope | None:
    """The scope of a rule's block. None if nothing in it applies to a screen."""
    if rule.type == "qualified-rule":
        selectors = [tinycss2.serialize(each).strip() for each in _split(rule.prelude)]
        if scope.selectors:
            outer = f":is({', '.join(scope.selectors)})"
            selectors = [
                (each if "&" in each else f"& {each}").replace("&", outer) for each in selectors
            ]
        return replace(scope, selectors=tuple(selectors))
    if rule.type != "at-rule":
        return None
    if rule.lower_at_keyword == "layer":
        return replace(scope, is_layered=True)
    if rule.lower_at_keyword in ("media", "supports", "container"):
        return scope.on(tinycss2.serialize(rule.prelude))
    return None


def _split(tokens: Iterable[Any]) -> list[list[Any]]:
    """A list of selectors, at its commas."""
    selectors: list[list[Any]] = [[]]
    for token in tokens:
        if token == ",":
            selectors.append([])
        elif token.type != "comment":
            selectors[-1].append(token)
    return selectors


def _class_names(tokens: Sequence[Any]) -> Iterator[str]:
    for before, token in pairwise(tokens):
        if before == "." and token.type == "ident":
            yield token.value


def _specificity(tokens: Sequence[Any]) -> int:
    """Its three counts, as the digits of one number."""
    total = 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "hash":
            total += 10_000
        elif token.type == "function" and token.lower_name in ("is", "not", "has"):
            total += max(map(_specificity, _split(token.arguments)))
        elif token.type == "function":
            total += 0 if token.lower_name == "where" else 100
        elif token.type in ("ident", "[] block"):
            total += 100 if token.type != "ident" or before in (".", ":") else 1
    return total
