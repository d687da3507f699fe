"""How the Markdown of a page marks its tabs.

Each begins with a line such as `**▸ Linux**`, or `**▸ Linux ▸ Debian**` for a tab in a tab, and a
rule ends the set. Any part of a page can so be told which tab it is in.
"""

import re

ARROW = "▸"
END = "***"
_MARK = re.compile(rf"(?m)^[ >]*(\*\*{ARROW} .*\*\*|\*\*\*)$")
_EMPTY = re.compile(rf"(?m)^ *\*\*{ARROW} .*\*\*\n\n(?= *\*\*[{ARROW}*])")


def without_empty_tabs(text: str) -> str:
    return _EMPTY.sub("", text)


def is_mark(line: str) -> bool:
    return bool(_MARK.fullmatch(line))


def label_after(text: str) -> str:
    """The label of the tab that is still open at its end, if one is."""
    last: str = ["", *_MARK.findall(text)][-1]
    return "" if last == END else last
