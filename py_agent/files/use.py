"""Notes what the running call does with the conversation's files."""

from contextvars import ContextVar
from dataclasses import dataclass, field

_MOST_GUESSES_NAMED = 10


@dataclass
class FileUse:
    """Lives for one call."""

    #: The paths that it has read. Its result goes if the visitor deletes one of them.
    read: set[str] = field(default_factory=set)
    #: By path, the encodings that `read_text` has guessed.
    guesses: dict[str, str] = field(default_factory=dict)

    @property
    def note(self) -> str:
        """What to tell a model of the guesses."""
        named = [f"{path} as {encoding}" for path, encoding in self.guesses.items()]
        if rest := named[_MOST_GUESSES_NAMED:]:
            named[_MOST_GUESSES_NAMED:] = [f"and {len(rest)} more"]
        return (
            f"[This call read {', '.join(named)}. The encoding is a guess. If characters look "
            "wrong, ask for the file as UTF-8.]"
        )


file_use: ContextVar[FileUse | None] = ContextVar("file_use", default=None)
