"""Works out which of the site's pages an answer used."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import Any

from py_agent.messages import Message
from py_agent.model import Request

from .index import Page, Passage, SiteIndex, place_of
from .terms import query_terms, terms_of

#: A page's `url`, `title` and `heading`.
Source = dict[str, str]

_MOST_SOURCES = 10
_MOST_LINKS = 50
_CODE = re.compile(r"(?ms)^[ >]*(`{3,}).*?^[ >]*\1|`[^`\n]+`")
_IMAGE = re.compile(r"!\[[^\]\n]{0,300}\]\([^)\n]{0,2000}\)")
#: In a Markdown link, or in its definition.
_LINK = re.compile(r"(?:\]\(\s*|\]: *)(?:<([^>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))")
#: In plain text. Something like /help is as likely to be a command, so it needs more to it.
_BARE = re.compile(r"(?<![a-zA-Z0-9/.:-])(?:https?://|/(?=\w+[\w%-]*[/.#]))[\w/#%.:~=?&-]*[\w/]")
_URL = re.compile(r"https?://[\w/#%.:~=?&-]*[\w/]")
_QUOTED = re.compile(r"(?m)^\*\*\[.*\]\((\S+)\)\*\*\n>")
#: The share of an answer's words that a hit must have, to be its source though it has no link.
_SHARED_WORDS = 0.5


def source_at(index: SiteIndex, page: Page, anchor: str, heading: str) -> Source:
    return {"url": index.url(page, anchor), "title": page.title, "heading": heading}


async def citations(
    index: SiteIndex, messages: Sequence[Message], here: str, request: Request | None
) -> dict[str, Any] | None:
    """The details of the last answer's note. None if there is nothing to say.

    - `sources`: what it links to. If nothing, the pages read for it, or the hit that it repeats.
    - `quoted`: the URLs of those that it shows already, each above a quotation.
    - `links`: the right URL for each link that needs one.
    - `missing`: its links to pages that the site does not have.
    """
    answer = list(takewhile(lambda m: m.role != "user" or m.source, reversed(messages)))[::-1]
    reply = next((each for each in reversed(answer) if each.role == "assistant"), None)
    if reply is None or reply.blocked:
        return None
    prose = _IMAGE.sub("", _CODE.sub("", reply.text))
    written = [*map("".join, _LINK.findall(prose))]
    linked = await _lookup(index, here, written)
    sources = [*(linked or await _lookup(index, here, _BARE.findall(prose))).values()]
    sources = sources or [details["page"] for details in _details(answer, "read_page")]
    if not sources:
        hits = [hit for details in _details(answer, "search_site") for hit in details["hits"]]
        sources = _repeated(index, hits, reply.text)
    links = [{"written": link, "url": each["url"]} for link, each in linked.items()]
    links = [each for each in links if each["written"] != each["url"]]
    given = (
        [request.system, *(m.text for m in request.messages if _is_trusted(m))] if request else []
    )
    unknown = [link for link in written + _URL.findall(prose) if not index.find(link, here)]
    missing = await _missing(index, here, unknown, "\n".join(given))
    if not (sources or missing):
        return None
    quoted = [linked[link]["url"] for link in _QUOTED.findall(prose) if link in linked]
    return {"sources": _distinct(sources), "quoted": quoted, "links": links, "missing": missing}


def _is_trusted(message: Message) -> bool:
    """The app may have pages that are not files. Its tools and its context tell of those."""
    if message.role == "tool":
        return message.status == "ok"
    return message.role == "user" and message.source is not None


async def _missing(index: SiteIndex, here: str, links: Iterable[str], given: str) -> list[str]:
    return [
        link
        for link in islice(dict.fromkeys(links), _MOST_LINKS)
        if not (link.startswith("#") or _has_url(given, link.partition("#")[0]))
        if await index.lacks(link, here)
    ]


def _has_url(text: str, url: str) -> bool:
    """Whole, or after a host, and not as a part of a longer path."""
    return bool(re.search(rf"(?:(?<![\w/%.-])|//[\w.:-]+){re.escape(url)}(?![\w/-])", text))


def _distinct(sources: Sequence[Source]) -> list[Source]:
    """A page is not listed whole beside one of its headings."""
    in_part = {each["url"].partition("#")[0] for each in sources if "#" in each["url"]}
    by_url = {each["url"]: each for each in sources if each["url"] not in in_part}
    return [*by_url.values()][:_MOST_SOURCES]


def _details(messages: Sequence[Message], tool: str) -> list[Any]:
    """Another plugin may have replaced a result, and so taken its details away."""
    results = [each for each in messages if each.role == "tool" and each.name == tool]
    found = [each.details for each in results if isinstance(each.details, dict)]
    return [details for details in found if details.keys() & {"page", "hits"}]


async def _lookup(index: SiteIndex, here: str, links: Iterable[str]) -> dict[str, Source]:
    """Those of the links that mean one of the site's pages."""
    found: dict[str, Source] = {}
    read: dict[Page, list[Passage]] = {}
    for link in islice(dict.fromkeys(links), _MOST_LINKS):
        url = link.rstrip(".,;")
        if url.strip("#") and (page := index.find(url, here)):
            anchor = url.partition("#")[2]
            if anchor and page not in read:
                read[page] = await index.read(page)
            passages = read[page] if anchor else []
            # A heading that the model made up still leaves the page.
            place = place_of(anchor, passages)
            section = Passage("", 0, "", "") if place is None else passages[place]
            found[link] = source_at(index, page, section.anchor, section.heading)
    return found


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
