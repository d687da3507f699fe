"""Lists a site's pages for the system prompt, as far as they fit."""

from collections import Counter
from itertools import accumulate

from py_agent.plugins.site.index import Page, SiteIndex

_MOST_CHARACTERS = 4000


def outline(index: SiteIndex) -> str:
    """The pages nearest to the root, and as many from each folder as from any other."""
    met: Counter[str] = Counter()
    order = {}
    for page in index.pages:
        folder = _folder(page)
        met[folder] += 1
        order[page] = met[folder] + page.path.rstrip("/").count("/"), page.path
    # No line is shorter than ten characters, so the rest need not be written.
    candidates = sorted(order, key=order.__getitem__)[: _MOST_CHARACTERS // 10]
    lines = {page: f"- {index.url(page)} {page.title}" for page in candidates}
    sizes = accumulate(len(line) + 1 for line in lines.values())
    shown = [page for page, size in zip(lines, sizes, strict=True) if size <= _MOST_CHARACTERS]
    heading = "Its pages:"
    if len(shown) < len(index.pages):
        heading = f"{len(shown)} of its {len(index.pages):,} pages:"
    return "\n".join([heading, *(lines[page] for page in sorted(shown))])


def _folder(page: Page) -> str:
    return page.path.rstrip("/").rpartition("/")[0]
