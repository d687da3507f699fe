"""Gives a site that uses `Files` the readers of documents, and an index of the author's `files`."""

import ast
import json
from functools import lru_cache

from py_agent.feature import Build
from py_agent.plugins.files.documents import PACKAGES, READERS, Document, is_document
from py_agent.plugins.files.index import MOST_INDEXED_BYTES, Index
from py_agent.plugins.files.readers import read
from py_agent.toolkit import decode_file

_READ_SECONDS = 120


def build(build: Build) -> None:
    options = [use.argument("documents") for use in build.uses("Files")]
    is_off = bool(options) and all(each and ast.unparse(each) == "False" for each in options)
    if not is_off:
        build.sandbox = READERS, [*PACKAGES.values()]
    if files := tuple((name, path.read_bytes()) for name, path in build.script.files().items()):
        build.assets["index"] = _index(files, reads_documents=not is_off)


@lru_cache(1)
def _index(files: tuple[tuple[str, bytes], ...], *, reads_documents: bool) -> bytes:
    """For `search.py`: a line of JSON, and then the database."""
    answers, texts, documents = {}, {}, {}
    for path, data in files:
        if not is_document(path, data):
            if _is_plain_utf8(data):
                texts[path] = data
        elif reads_documents:
            answers[path] = read(data, None, MOST_INDEXED_BYTES, _READ_SECONDS)
            texts[path], documents[path] = data, Document(data).update(answers[path]).texts()
    index = Index()
    index.follow(texts, documents)
    saved, database = index.save()
    head = json.dumps({"index": saved, "documents": answers}).encode()
    return head + b"\n" + database


def _is_plain_utf8(data: bytes) -> bool:
    """Any other file is left to the page, whose guess at its encoding might differ from ours."""
    decoded = decode_file(data)
    return decoded is not None and decoded.encoding == "utf-8"
