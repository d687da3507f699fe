"""Splits one array of a JSON object into its items, so that the whole is never in memory."""

import re

_MARK = re.compile(rb'["\[\]{}]')
_OPENING, _QUOTE, _BACKSLASH = b"[{", ord('"'), ord("\\")


class ArraySplitter:
    """Takes an object in pieces, and gives the objects in its array called `name`.

    It only finds where each ends. Whoever parses them, and `rest`, finds what is malformed.
    """

    def __init__(self, name: str) -> None:
        #: The text so far without those items, each of which has left a 0 in its place.
        self.rest = bytearray()
        #: The item that is under way.
        self.item = bytearray()
        self._start = re.compile(rb'"%s"\s*:\s*\Z' % name.encode())
        self._depth = 0
        self._is_in_array = self._is_in_string = self._is_escaped = False

    def feed(self, piece: bytes) -> list[bytearray]:
        items, at = [], 0
        while at < len(piece):
            target = self.item or self.rest
            if self._is_in_string:
                end = self._end_of_string(piece, at)
                target += piece[at:end]
                at = end
                continue
            found = _MARK.search(piece, at)
            end = found.start() if found else len(piece)
            target += piece[at:end]
            if found and self._add_mark(piece[end]):
                items.append(self.item)
                self.item = bytearray()
            at = end + 1
        return items

    def _add_mark(self, mark: int) -> bool:
        """Whether it ends an item."""
        if mark == _QUOTE:
            self._is_in_string = True
        elif mark in _OPENING:
            self._depth += 1
            if self._depth == 2:
                self._is_in_array = bool(self._start.search(self.rest[-200:]))
            elif self._depth == 3 and self._is_in_array:
                self.rest += b"0"
                self.item.append(mark)
                return False
        else:
            self._depth -= 1
        (self.item or self.rest).append(mark)
        return bool(self.item) and self._depth == 2

    def _end_of_string(self, piece: bytes, at: int) -> int:
        """The place after the closing quote, or the end of the piece."""
        at += self._is_escaped
        while True:
            quote = piece.find(b'"', at)
            end = start = len(piece) if quote < 0 else quote
            while start > at and piece[start - 1] == _BACKSLASH:
                start -= 1
            is_escaped = (end - start) % 2 == 1
            if quote < 0 or not is_escaped:
                self._is_in_string, self._is_escaped = quote < 0, is_escaped
                return end if quote < 0 else end + 1
            at = quote + 1
