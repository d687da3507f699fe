"""Finds the files that code has left where the conversation will not keep them."""

import os
from collections.abc import Collection, Iterator

_MOST_NAMED = 5


class StrayFiles:
    """Watches all under `top`, apart from hidden files, links and the folders in `skipped`."""

    def __init__(self, top: str, skipped: Collection[str]) -> None:
        self._top = top
        self._skipped = skipped
        self._seen = set(self._walk(top))

    def report(self) -> str:
        """For the model, about those that are new or changed since the last report."""
        before, self._seen = self._seen, set(self._walk(self._top))
        paths = sorted(path for path, *_ in self._seen - before)
        if not paths:
            return ""
        more = f" and {len(paths) - _MOST_NAMED:,} more" if paths[_MOST_NAMED:] else ""
        return (
            f"[Not saved, and not available to the user: {', '.join(paths[:_MOST_NAMED])}{more}. "
            "To keep a file, put it in /mnt/data.]"
        )

    def _walk(self, top: str) -> Iterator[tuple[str, int, float]]:
        for folder, folders, names in os.walk(top):
            folders[:] = [each for each in folders if self._is_watched(folder, each)]
            for name in names:
                path = os.path.join(folder, name)
                if self._is_watched(folder, name) and os.path.isfile(path):
                    status = os.stat(path)
                    yield path, status.st_size, status.st_mtime

    def _is_watched(self, folder: str, name: str) -> bool:
        return not name.startswith(".") and os.path.join(folder, name) not in self._skipped
