"""Puts the label of each tab before its text, as `../tab_labels.py` describes."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from ..tab_labels import ARROW
from .nodes import ancestors, attribute, element, previous, select

_BUTTON = ":is(.tablinks, .tab-link, .tab-btn, .tab-button, .tab-nav-button)"
#: For tabs that only their order pairs: what holds a set, and within that a label and a panel.
_ORDERED = (
    (".tabbed-set", ".tabbed-labels > label", ".tabbed-block"),  # Material for MkDocs
    (".vp-code-group", ".tabs > label", ".blocks > *"),  # VitePress
    (":has(> [role=tablist], > * > [role=tablist])", "[role=tab]", "[role=tabpanel]"),
    (":has(> ul.tab + ul.tab-content)", "ul.tab > li", "ul.tab-content > li"),  # Jekyll
    ("sl-tab-group, wa-tab-group", ":is(sl-tab, wa-tab)", ":is(sl-tab-panel, wa-tab-panel)"),
    (
        "[class*=tab]:not(table, table *):has(> input[type=radio] ~ label + label)",
        "input[type=radio] ~ label",
        "input[type=radio] ~ label ~ :is(div, section)",
    ),
    (
        f":has(> * > {_BUTTON})",
        _BUTTON,
        ":is(.tabcontent, .tab-pane, .tab-panel, .tab-content:not(:has(.tab-pane)))",
    ),
)
#: Labels that may name their panel by its id.
_NAMING = (
    "[role=tab], [data-toggle=tab], [data-toggle=pill], [data-bs-toggle=tab],"
    " [data-bs-toggle=pill], [class*=tabs] > li > a, button[data-tab]"
)

#: By panel, its label.
_Tabs = dict[LexborNode, LexborNode]


def label_tabs(body: LexborNode, hidden: set[LexborNode]) -> dict[LexborNode, bool]:
    """Returns whether each panel can be opened, as it cannot if its label is `hidden`."""
    found = dict(_by_order(body)) | dict(_by_radio(body)) | dict(_by_id(body))
    tabs = {panel: label for panel, label in found.items() if label not in hidden}
    names = {panel: _name(label) for panel, label in tabs.items()}
    for label in tabs.values():
        label.decompose(recursive=False)
    for panel in tabs:
        if panel.tag == "li":  # Or it would be drawn as an item.
            panel.attrs["role"] = "tabpanel"
        outer = [names[each] for each in ancestors(panel) if each in tabs][::-1]
        if panel.first_child is not None:
            panel.first_child.insert_before(_label([*outer, names[panel]]))
        if _following(panel, tabs) is None:
            panel.insert_after(_label(outer) if outer else element("tab-end", ""))
    return {panel: panel in tabs for panel in found}


def targets(control: LexborNode) -> list[str]:
    """The ids of what it opens."""
    links = (attribute(control, name) for name in ("data-bs-target", "data-target", "href"))
    fragments = [link[1:] for link in links if link.startswith("#") and link[1:]]
    return (
        f"{attribute(control, 'aria-controls')} {attribute(control, 'data-tab')}".split()
        + fragments
    )


def _name(label: LexborNode) -> str:
    for icon in label.css("svg"):
        icon.decompose(recursive=False)
    return " ".join(label.text().split()) or attribute(label, "aria-label")


def _label(names: list[str]) -> LexborNode:
    return element("tab-label", " ".join(f"{ARROW} {name}" for name in names))


def _following(panel: LexborNode, tabs: _Tabs) -> LexborNode | None:
    """The next panel of its set. The labels have gone from between them."""
    after = panel.next
    while after is not None and after not in tabs:
        if not after.is_comment_node and after.text(strip=True):
            return None
        after = after.next
    return after


def _by_id(body: LexborNode) -> Iterator[tuple[LexborNode, LexborNode]]:
    labels = dict.fromkeys(select(body, _NAMING))
    panels = body.css("[role=tabpanel][aria-labelledby]")
    by_id = {node.id: node for node in reversed(body.css("[id]"))} if labels or panels else {}
    for panel in panels:
        label = by_id.get(attribute(panel, "aria-labelledby"))
        if label is not None and label in labels:
            yield panel, label
    for label in labels:
        for name in targets(label):
            if name in by_id and by_id[name] not in {label, *ancestors(label)}:
                yield by_id[name], label
                break


def _by_radio(body: LexborNode) -> Iterator[tuple[LexborNode, LexborNode]]:
    """As in sphinx-design, a radio button and a label come before each panel."""
    for panel in body.css(
        "[class*=tab] > input[type=radio] + label + :is(div, section)[class*=content]"
    ):
        if (label := previous(panel)) is not None and label.tag == "label":
            yield panel, label


def _by_order(body: LexborNode) -> Iterator[tuple[LexborNode, LexborNode]]:
    for holder, label, panel in _ORDERED:
        # The innermost first, as an outer set has what is left.
        taken: set[LexborNode] = set()
        for tabs in reversed(select(body, holder) if body.css_first(label) else []):
            labels, panels = (
                [n for n in tabs.css(each) if n not in taken] for each in (label, panel)
            )
            if len(labels) == len(panels):
                taken.update(labels, panels)
                yield from zip(panels, labels, strict=True)
