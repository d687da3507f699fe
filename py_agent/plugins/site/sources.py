"""Works out which of the site's pages an answer used."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from py_agent.messages import Message
from py_agent.plugins.site.index import Page, SiteIndex, place_of
from py_agent.plugins.site.query import query_terms
from py_agent.plugins.site.terms import terms_of

#: A page's `url`, `title` and `heading`.
Source = dict[str, str]

_MOST_SOURCES = 10
_CODE = re.compile(r"(?ms)^[ >]*(`{3,}).*?^[ >]*\1")
#: In a Markdown link or its definition; or bare, where it is whole or starts from the root.
_LINK = re.compile(
    r"(?:\]\(\s*|\]: *)(?:<([^>\n]+)>|([^\s()]+))"
    r"|(?<![\w/.:<-])((?:https?://|/(?=\w))[!#-&+-;=?-Z_a-z~]*[\w/])",
    re.ASCII,
)
#: The share of an answer's words that a hit must have, to be its source though it has no link.
_SHARED_WORDS = 0.5


def source_at(index: SiteIndex, page: Page, anchor: str, heading: str) -> Source:
    return {"url": index.url(page, anchor), "title": page.title, "heading": heading}


async def sources_of(index: SiteIndex, messages: Sequence[Message]) -> list[Source]:
    """What the last answer links to. If nothing, the pages read for it, or the hit it repeats."""
    answer = list(takewhile(lambda m: m.role != "user" or m.source, reversed(messages)))[::-1]
    text = "\n\n".join(each.text for each in answer if each.role == "assistant")
    sources = await _linked(index, text)
    sources = sources or [details["page"] for details in _details(answer, "read_page")]
    if not sources:
        hits = [hit for details in _details(answer, "search_site") for hit in details["hits"]]
        sources = _repeated(index, hits, text)
    return list({source["url"]: source for source in sources}.values())[:_MOST_SOURCES]


def _details(messages: Sequence[Message], tool: str) -> list[Any]:
    """Another plugin may have replaced a result, and so taken its details away."""
    results = [each for each in messages if each.role == "tool" and each.name == tool]
    found = [each.details for each in results if isinstance(each.details, dict)]
    return [details for details in found if details.keys() & {"page", "hits"}]


async def _linked(index: SiteIndex, text: str) -> list[Source]:
    here, sources = await index.source.current_url(), list[Source]()
    for link in dict.fromkeys(map("".join, _LINK.findall(_CODE.sub("", text)))):
        if len(sources) < _MOST_SOURCES and (page := index.find(link, here)):
            anchor = link.partition("#")[2]
            passages = await index.read(page) if anchor else []
            # A heading that the model made up still leaves the page.
            place = place_of(anchor, passages)
            section = (
                ("", "") if place is None else (passages[place].anchor, passages[place].heading)
            )
            sources.append(source_at(index, page, *section))
    return sources


def _repeated(index: SiteIndex, hits: Sequence[dict[str, Any]], text: str) -> list[Source]:
    hits = [hit for hit in hits if hit["fits"]]
    said = set(query_terms(text, index.languages))
    if not (hits and said):
        return []
    texts = (f"{hit['title']} {hit['heading']} {hit['text']}" for hit in hits)
    shared = [len(said.intersection(terms)) for terms in terms_of(*texts)]
    if max(shared) < _SHARED_WORDS * len(said):
        return []
    best = hits[shared.index(max(shared))]
    return [{name: best[name] for name in ("url", "title", "heading")}]
