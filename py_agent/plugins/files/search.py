"""What `search_files` gives the model: the best passages, and what could not be searched."""

import time
from collections.abc import Iterator
from contextlib import suppress

from py_agent.errors import ToolError
from py_agent.plugin import PluginContext
from py_agent.plugins.files.documents import Document, Documents, is_document
from py_agent.plugins.files.flaws import FLAWS
from py_agent.plugins.files.index import MOST_INDEXED_BYTES, Hit, Index
from py_agent.tool import ToolContext, ToolResult
from py_agent.toolkit import parse_json

#: No further document is begun after this long. The next search carries on from there.
_SEARCH_SECONDS = 30
_MOST_NAMED = 5


async def search(
    index: Index,
    documents: Documents | None,
    plugin: PluginContext,
    ctx: ToolContext,
    query: str,
    limit: int,
) -> ToolResult:
    if index.is_new:
        await _restore(index, documents, plugin, ctx)
    read = await _read_documents(documents, ctx) if documents else {}
    texts = {path: each.texts() for path, each in read.items()}
    hits = index.search(ctx.files, texts, query, limit)
    blocks = [f"{_place(hit)}\n{hit.text}" for hit in hits] or ["Nothing matches. Try other words."]
    gaps = [f"{path} ({gap})" for path, each in read.items() for gap in _gaps(each)]
    notes = [
        _note(f"Only the first {MOST_INDEXED_BYTES >> 20} MB were searched of", index.partly_read),
        _note("Not searched, or not all", gaps),
        _note("Not searched, as they are not text", index.binary),
    ]
    found = [
        {"path": hit.path, "line": hit.line, "heading": hit.heading}
        | ({"part": hit.part} if hit.part else {})
        for hit in hits
    ]
    return ToolResult("\n\n---\n\n".join([*blocks, *filter(None, notes)]), {"hits": found})


async def _restore(
    index: Index, documents: Documents | None, plugin: PluginContext, ctx: ToolContext
) -> None:
    """A site's build has indexed the author's `files`. Failing that, they are indexed here."""
    data, sources = None, plugin.agent.source_files
    # With no page there has been no build.
    if plugin.host.origin and plugin.host.shipped_files(sources):
        with suppress(ToolError):
            data = await plugin.host.assets(__name__, sources).read("index", is_optional=True)
    # Searches may run in parallel.
    if data and index.is_new:
        line, _, database = data.partition(b"\n")
        head, shipped, texts = parse_json(line), plugin.host.shipped_files(sources), {}
        for path, answer in head["documents"].items():
            texts[path] = Document(shipped[path]).update(answer).texts()
            if documents and ctx.files.get(path) is shipped[path]:
                documents.known(ctx, path).update(answer)
        index.restore(head["index"], database, shipped, texts)


async def _read_documents(documents: Documents, ctx: ToolContext) -> dict[str, Document]:
    documents.forget_changed(ctx.files.snapshot())
    deadline, read = time.monotonic() + _SEARCH_SECONDS, {}
    for path in ctx.files.latest_first():
        if path in ctx.files and is_document(path, ctx.files[path]):
            read[path] = documents.known(ctx, path)
            if time.monotonic() < deadline:
                read[path] = await documents.load(ctx, path, None, MOST_INDEXED_BYTES)
    return read


def _place(hit: Hit) -> str:
    return f"{hit.path}, {hit.part}, line {hit.line}" if hit.part else f"{hit.path}:{hit.line}"


def _gaps(document: Document) -> Iterator[str]:
    if document.problem:
        yield document.problem
        return
    size = sum(len(part.text) for part in document.parts.values())
    if not document.unit:
        yield "not read yet: search again"
    elif document.unread:
        why = "not read yet: search again" if size < MOST_INDEXED_BYTES else "past the limit"
        yield f"from {document.label(document.unread[0])} on, {why}"
    for flaw, words in FLAWS.items():
        labels = [document.label(at) for at, part in document.parts.items() if part.flaw == flaw]
        if labels:
            is_all = len(labels) == len(document.names)
            yield words if is_all else f"{_some(labels)}: {words}"


def _note(heading: str, items: list[str]) -> str:
    return f"[{heading}: {_some(items)}]" if items else ""


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED:,} more" if items[_MOST_NAMED:] else ""
    return ", ".join(items[:_MOST_NAMED]) + more
