"""Turns entries into lines of JSON, and a log's JSON back into entries and blobs."""

from base64 import b64decode
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any

from py_agent.errors import StoreError
from py_agent.log.blobs import BlobCollector, Blobs
from py_agent.log.entries import Entry, TaggedEntry
from py_agent.log.migration import Version1
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.validation import validate

VERSION = 2
HEADER = jsonio.dumps({"type": "log", "version": VERSION})
#: Takes the place of a line that was removed. Every reader of this version passes over it.
FILLER = jsonio.dumps({"type": "blob"})


def to_json(entry: Entry) -> JsonObject:
    return {name: value for name, value in entry.to_json().items() if value is not None}


def to_line(entry: Entry) -> str:
    return jsonio.dumps(to_json(entry))


class Reader:
    """Reads one log of any version, a line at a time. `subject` names it in errors."""

    def __init__(self, subject: str, shipped: Container[str]) -> None:
        #: That of the latest header: a log that began in version 1 may go on in version 2.
        self.version = 0
        self.count = 0
        self._subject = subject
        self._version_1 = Version1(shipped)

    def read(self, line: str | bytearray) -> tuple[list[Entry], Blobs]:
        """The line's entries in today's form, and the bytes that it holds."""
        self.count += 1
        with self.checking():
            data, found = jsonio.loads(line), BlobCollector()
            if data["type"] == "log" or not self.version:
                self._read_header(data)
                return [], {}
            if self.version == 1:
                return self._version_1.upgrade(data, found), found.blobs
            if data["type"] != "blob":
                return [validate(TaggedEntry, data)], {}
            if "data" in data and found.add(b64decode(data["data"], validate=True)) != data["hash"]:
                raise ValueError("a file's bytes do not match their hash")
            return [], found.blobs

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Reports any failure as damage to the line that was read last."""
        try:
            yield
        except StoreError:
            raise
        except Exception as error:
            raise StoreError(
                f"{self._subject} is damaged at entry {self.count} ({type(error).__name__}: "
                f"{error!s:.200}). It was left as it is; start a new conversation."
            ) from error

    def _read_header(self, header: Any) -> None:
        if header["type"] != "log" or type(header["version"]) is not int or header["version"] < 1:
            raise ValueError("it does not start with a version")
        if header["version"] > VERSION:
            raise StoreError(
                f"{self._subject} is from a newer version of py-agent (format "
                f"{header['version']}; this one reads {VERSION}). Upgrade to open it."
            )
        if header["version"] <= self.version:
            raise ValueError("it starts again")
        self.version = header["version"]
