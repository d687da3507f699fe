"""A plugin's data that outlasts its conversation. `docs/log-format.md` has its format."""

import inspect
from collections.abc import Callable
from typing import TypeVar

from py_agent.errors import StoreError, UsageError
from py_agent.store import RECORD_PREFIX, BaseStore, last_line
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.jsonio import JsonObject

VERSION = 1
#: Where a page looks for memories if no plugin lists them, so that old ones can still be deleted.
MEMORIES = "Memory"
_MOST_CHARACTERS = 1_000_000
# Each lost race is another writer's success, so this many writers may start together.
_MOST_TRIES = 200

_T = TypeVar("_T")


class Shared:
    """Holds nothing: each use reads the store, which another tab may have changed."""

    def __init__(self, store: BaseStore, name: str) -> None:
        self._name = name
        self._id = RECORD_PREFIX + name
        self._store = store

    async def read(self) -> JsonObject:
        return self._decode(await self._line())

    async def update(self, change: Callable[[JsonObject], _T]) -> _T:
        if inspect.iscoroutinefunction(change):
            raise UsageError("update takes a function that is not async, as it may be repeated.")
        for _ in range(_MOST_TRIES):
            old = await self._line()
            data = self._decode(old)
            result = change(data)
            new = self._encode(data)
            is_same = new == (old or self._encode({}))
            if is_same and _replaces(result, data):
                raise UsageError("The function returned a new dict. Change the one it is given.")
            if is_same or await self._store.swap_record(self._id, old, new):
                return result
        raise StoreError(f"The shared data of {self._name} keeps being changed elsewhere.")

    async def _line(self) -> str | None:
        return last_line(list(await self._store.read_lines(self._id)))

    def _encode(self, data: JsonObject) -> str:
        try:
            line = jsonio.dumps({"version": VERSION, "data": secrets.scrub(data)})
            jsonio.loads(line)  # What is nested too deeply could be written, but never read.
        except (ValueError, RecursionError) as error:
            raise UsageError(f"The shared data of {self._name} must be JSON: {error}") from None
        if len(line) > _MOST_CHARACTERS:
            raise UsageError(
                f"The shared data of {self._name} may have {_MOST_CHARACTERS:,} characters of JSON."
            )
        return line

    def _decode(self, line: str | None) -> JsonObject:
        if line is None:
            return {}
        try:
            record = jsonio.loads(line)
        except ValueError:
            record = None
        match record:
            case {"version": int(version)} if version > VERSION:
                problem = "is from a newer version of py-agent"
            case {"version": 1, "data": dict(data)}:
                return data
            case _:
                problem = "is damaged"
        raise StoreError(f"The shared data of {self._name} {problem}. It was left as it is.")


def _replaces(result: object, data: JsonObject) -> bool:
    return isinstance(result, dict) and result != data and data.keys() <= result.keys()
