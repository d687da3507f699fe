"""Stands in for a model by quoting what `Site` finds."""

import re
from collections.abc import AsyncIterator
from typing import Any

from py_agent.errors import ProviderError
from py_agent.messages import ToolMessage, new_id
from py_agent.model import Chunk, Delta, Price, Request
from py_agent.toolkit import jsonio

_SEARCH = "search_site"
_MOST_PASSAGES = 3
_INTRO = "This is a search, not an AI's answer. These passages match best:"
_UNSURE = "This is a search, not an AI's answer. These passages are the nearest, but may not fit:"


class SiteAnswers:
    """Replies with `intro` and the site's best passages, with `unsure` and the nearest, or with
    `nothing`. All three are Markdown.
    """

    name = "site search"
    price = Price(0, 0)
    retries = 0
    takes_files = False

    def __init__(
        self,
        *,
        intro: str = _INTRO,
        unsure: str | None = None,
        nothing: str = "This is a search, not an AI's answer, and nothing on this site fits. "
        "Try other words.",
    ) -> None:
        self._intro = intro
        # A translated `intro` is better than English.
        self._unsure = unsure or (_UNSURE if intro == _INTRO else intro)
        self._nothing = nothing
        #: The ids of the searches that it has asked for, and has yet to see the results of.
        self._awaited: set[str] = set()

    async def stream(self, request: Request) -> AsyncIterator[Chunk]:
        searches = [result for result in request.tool_results if result.name == _SEARCH]
        if searches and self._is_to_answer(searches[-1]):
            yield Delta("text", self._answer(searches[-1]))
        elif any(tool.name == _SEARCH for tool in request.tools):
            arguments = jsonio.dumps({"query": request.last_user_text[:2000]})
            self._awaited.add(call_id := new_id("call"))
            yield Delta("tool_call", arguments, call_id=call_id, name=_SEARCH)
        else:
            raise ProviderError(
                "invalid_request", "SiteAnswers needs Site() in the agent's plugins."
            )

    def _is_to_answer(self, result: ToolMessage) -> bool:
        """A failure is reported once. When the visitor retries or continues, it searches again."""
        is_new = result.call_id in self._awaited
        self._awaited.discard(result.call_id)
        return result.status == "ok" or (is_new and result.status not in ("interrupted", "skipped"))

    def _answer(self, result: ToolMessage) -> str:
        if result.status != "ok":
            raise ProviderError("invalid_request", f"The search failed. {result.text[:500]}")
        if not (isinstance(result.details, dict) and "hits" in result.details):
            return f"{self._intro}\n\n{result.text}"  # A plugin has replaced the result.
        # What a plugin has kept from the model is kept from the visitor too.
        shown = [hit for hit in result.details["hits"] if _is_in(hit, result.text)]
        if not shown:
            return self._nothing
        fitting = [hit for hit in shown if hit["fits"]]
        quotes = map(_quoted, (fitting or shown)[:_MOST_PASSAGES])
        return "\n\n".join([self._intro if fitting else self._unsure, *quotes])


def _is_in(hit: dict[str, Any], text: str) -> bool:
    return all((hit[field] or "") in text for field in ("title", "heading", "url", "text"))


def _quoted(hit: dict[str, Any]) -> str:
    place = " › ".join(filter(None, [hit["title"], hit["heading"]]))
    label = re.sub(r"[\\`*_\[\]<>&~$|!]", r"\\\g<0>", place)
    lines = (f"> {line}".rstrip() for line in hit.get("excerpt", hit["text"]).split("\n"))
    return "\n".join([f"**[{label}]({hit['url']})**", *lines])
