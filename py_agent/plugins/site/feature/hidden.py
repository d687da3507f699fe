"""Removes what a page hides, but not what a visitor can open, such as a tab."""

import re
from collections.abc import Iterator, Mapping

from selectolax.lexbor import LexborHTMLParser, LexborNode

from .nodes import attribute, previous, select
from .styles import HIDING
from .tabs import label_tabs, targets

#: Hidden only until the page has loaded, or has been scrolled to it.
_ARRIVING = "html, body, [v-cloak], body > [id^='S:'], .elementor-invisible, .wow"
_OPENED = (
    "[hidden=until-found i], [role=tabpanel], details > :not([hidden], [style])[class*=content]"
)
_CONTROLS = "[aria-expanded], [aria-controls], [data-toggle=collapse], [data-bs-toggle=collapse]"
#: What a script shows when something has happened, though a button may name it.
_MESSAGES = "[role=alert], [role=status], [role=dialog], [role=alertdialog], [aria-live], .modal"
#: In the class of a section that is collapsed with no ARIA.
_COLLAPSIBLE = re.compile(
    r"(?i)collaps|carousel-item|(accordion|faq|\btab(s|bed)?)[-_]*(pane|content|block|body|answer)"
)
#: In the tag and class of what opens one.
_OPENER = re.compile(
    r"(?i)^button.*(accordion|collaps)|(accordion|faq)[-_]*(header|toggle|question)"
)


def remove_hidden(
    page: LexborHTMLParser, body: LexborNode, displays: Mapping[LexborNode, str]
) -> None:
    """Also puts each tab's label before its text."""
    hidden = {node for node, display in displays.items() if display in HIDING}
    hidden.update(body.css("[hidden]"))
    hidden -= {*page.css(_ARRIVING)}
    opened = {*body.css(_OPENED), *_controlled(body, hidden), *filter(_is_collapsed, hidden)}
    opened -= {*body.css(_MESSAGES)}
    tabs = label_tabs(body, hidden)
    closed = {panel for panel, can_open in tabs.items() if not can_open}
    for node in (hidden - opened - tabs.keys()) | closed:
        if node.tag in ("td", "th") and displays.get(node, "none") != "none":
            for child in list(node.iter(include_text=True)):  # The cell keeps its place.
                child.decompose(recursive=False)
        else:
            node.decompose(recursive=False)


def _controlled(body: LexborNode, hidden: set[LexborNode]) -> Iterator[LexborNode]:
    """What a control opens: the element that it names, or else the one after it."""
    by_id = {node.id: node for node in hidden}
    follows = {previous(node): node for node in hidden}
    for control in select(body, _CONTROLS):
        if control in hidden and control.tag != "input":
            continue
        if names := targets(control):
            yield from (by_id[name] for name in names if name in by_id)
        elif node := follows.get(control) or follows.get(control.parent):
            yield node


def _is_collapsed(node: LexborNode) -> bool:
    before = previous(node)
    is_opened = before is not None and _OPENER.search(f"{before.tag}.{attribute(before, 'class')}")
    return bool(is_opened or _COLLAPSIBLE.search(attribute(node, "class")))
