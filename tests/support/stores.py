"""Stores as an author might write them. These run in Pyodide too."""

from py_agent import MemoryStore, StoreError


class FourMethods:
    """Has what release 0.1 asked of a store, and no more."""

    def __init__(self):
        self.logs = {}

    async def load(self, id):
        return list(self.logs.get(id, ()))

    async def append(self, id, position, lines, *, title):
        if len(self.logs.get(id, ())) != position:
            raise StoreError("Changed elsewhere.")
        self.logs.setdefault(id, []).extend(lines)

    async def list(self):
        return list(self.logs)

    async def delete(self, id):
        self.logs.pop(id, None)


def dies_after(writes, monkeypatch, store):
    """From then on every write to a `MemoryStore` fails. Returns the list of those that did."""
    assert type(store) is MemoryStore
    done, refused = [], []

    def failing(write):
        async def method(*args, **kwargs):
            if len(done) >= writes:
                refused.append(write.__name__)
                raise StoreError("The power went.")
            done.append(write.__name__)
            await write(*args, **kwargs)

        return method

    for name in ("write_lines", "put_blob", "prune_blobs"):
        monkeypatch.setattr(MemoryStore, name, failing(getattr(MemoryStore, name)))
    return refused
