"""Removes what a page hides, but not what a visitor can open, such as a tab."""

import re
from collections.abc import Iterator, Mapping

from selectolax.lexbor import LexborHTMLParser, LexborNode

from .nodes import ancestors, attribute, previous, select
from .styles import HIDING
from .tabs import label_tabs, targets

#: Hidden only until the page has loaded, or has been scrolled to it.
_ARRIVING = "html, body, [v-cloak], body > [id^='S:'], .elementor-invisible, .wow"
_OPENED = (
    "[hidden=until-found i], [role=tabpanel], details > :not([hidden], [style])[class*=content]"
)
_CONTROLS = (
    ":is([aria-expanded], [aria-controls], [data-toggle=collapse], [data-bs-toggle=collapse],"
    " [popovertarget]):not([type=submit]:not([aria-expanded]), [disabled])"
)
#: What a script shows when something has happened, though a button may name it.
_MESSAGES = "[role=alert], [role=status], [role=dialog], [role=alertdialog], [aria-live], .modal"
#: In the class of a section that is collapsed with no ARIA.
_COLLAPSIBLE = re.compile(
    r"(?i)(?<!border-)collaps|carousel-item|(accordion|faq|\btab(s|bed)?)[-_]*(pane|content|block|body|answer)"
)
#: In the class of a message, which only a control that names it is taken to open.
_MESSAGE = re.compile(r"(?i)alert|error|success|thank")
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
    messages = {*body.css(_MESSAGES)}
    opened = {*body.css(_OPENED), *filter(_is_collapsed, hidden)} - messages
    controlled = [each for each in _controlled(body, hidden) if each[0] not in messages]
    tabs = label_tabs(body, hidden | {*body.css("[role=tab]:is([disabled], [aria-disabled=true])")})
    hidden -= opened | tabs.keys()
    unreachable = hidden - {node for node, _ in controlled}
    hidden -= {node for node, control in controlled if unreachable.isdisjoint(ancestors(control))}
    for node in hidden | {panel for panel, can_open in tabs.items() if not can_open}:
        if node.tag in ("td", "th") and displays.get(node, "none") != "none":
            for child in list(node.iter(include_text=True)):  # The cell keeps its place.
                child.decompose(recursive=False)
        else:
            node.decompose(recursive=False)


def _controlled(
    body: LexborNode, hidden: set[LexborNode]
) -> Iterator[tuple[LexborNode, LexborNode]]:
    """What a control opens, and the control: the element that it names, or else the next one."""
    by_id = {node.id: node for node in hidden}
    follows = {previous(node): node for node in hidden if not _is_message(node)}
    for control in select(body, _CONTROLS):
        if control in hidden and control.tag != "input":
            continue
        if names := targets(control) + attribute(control, "popovertarget").split():
            yield from ((by_id[name], control) for name in names if name in by_id)
        elif attribute(control, "aria-expanded") == "true":
            continue  # What it opens is not hidden.
        elif node := follows.get(control) or follows.get(control.parent):
            yield node, control


def _is_message(node: LexborNode) -> bool:
    return bool(_MESSAGE.search(attribute(node, "class")))


def _is_collapsed(node: LexborNode) -> bool:
    if _is_message(node):
        return False
    before = previous(node)
    is_opened = before is not None and _OPENER.search(f"{before.tag}.{attribute(before, 'class')}")
    return bool(is_opened or _COLLAPSIBLE.search(attribute(node, "class")))
