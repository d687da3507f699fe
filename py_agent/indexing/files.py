"""Indexes the author's `files` at build time, so that no page has to do it for `search_files`."""

import gzip
import json
from functools import lru_cache

from py_agent.documents.reading import read
from py_agent.plugins.files.documents import Document, is_document
from py_agent.plugins.files.index import MOST_INDEXED_BYTES, Index
from py_agent.toolkit.text import decode_file

_READ_SECONDS = 120


@lru_cache(1)
def index_files(files: tuple[tuple[str, bytes], ...], *, reads_documents: bool) -> bytes:
    """For `plugins/files/search.py`: a line of JSON, and then the database. Compressed."""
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
    return gzip.compress(head + b"\n" + database, 6, mtime=0)


def _is_plain_utf8(data: bytes) -> bool:
    """Any other file is left to the page, whose guess at its encoding might differ from ours."""
    decoded = decode_file(data)
    return decoded is not None and decoded.encoding == "utf-8"
