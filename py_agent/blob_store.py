"""How the built-in stores keep a log's blobs, the bytes of its files, apart from its lines."""

import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol

_BARE_LINE = re.compile(r'\{"type":"blob","hash":"([0-9a-f]{64})"\}')


class BlobStore(Protocol):
    """Keeps each conversation's blobs by their hash, until they are pruned or it is deleted."""

    async def load_bare(self, id: str) -> Sequence[str]:
        """The lines as they were appended, with no blob filled in."""

    async def replace(
        self, id: str, position: int, lines: Sequence[str], keep: Collection[str], *, title: str
    ) -> None:
        """Like `append`, but in place of the lines that are there. It prunes in the same step."""

    async def put(self, id: str, hash: str, data: bytes) -> None: ...

    async def get(self, id: str, hash: str) -> bytes | None: ...

    def get_now(self, id: str, hash: str) -> bytes | None:
        """For `Conversation.export`, which cannot await."""

    async def prune(self, id: str, position: int, keep: Collection[str]) -> None:
        """Remove every other blob, unless the log has more or fewer lines than `position`."""


def blob_store_of(store: object) -> BlobStore | None:
    """None for an author's store. A subclass counts as one, as it may send its lines elsewhere."""
    make: Callable[[object], BlobStore] | None = vars(type(store)).get("_blob_store")
    return make(store) if make else None


def blob_line(hash: str, data: bytes | None = None) -> str:
    """The line that comes before the first entry to use a blob."""
    content = "" if data is None else f',"data":"{b64encode(data).decode()}"'
    return f'{{"type":"blob","hash":"{hash}"{content}}}'


def with_blobs(lines: Iterable[str], get: Callable[[str], bytes | None]) -> list[str]:
    """What `Store.load` gives, so that a program which copies a log copies its files too."""
    return [
        blob_line(found[1], get(found[1])) if (found := _BARE_LINE.fullmatch(line)) else line
        for line in lines
    ]
