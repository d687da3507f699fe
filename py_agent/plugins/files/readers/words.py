"""A word and its place on a page."""

import re
from dataclasses import dataclass

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]")


@dataclass(slots=True)
class Word:
    """Or a phrase. `top` and `bottom` count down the page."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    #: Each space of a phrase that is beside a digit, and so may be the gap between two tight
    #: columns: its index, and where it begins and ends.
    joints: tuple[tuple[int, float, float], ...] = ()

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def overlap(self, other: "Word") -> float:
        """Across the page. Negative if they are apart."""
        return min(self.right, other.right) - max(self.left, other.left)

    def append(self, word: "Word") -> None:
        if word.left > self.right and (self.text[-1:].isdigit() or word.text[:1].isdigit()):
            self.joints += ((len(self.text), self.right, word.left),)
        if word.joints:
            self.joints += tuple((len(self.text) + 1 + at, a, b) for at, a, b in word.joints)
        self.text += f" {word.text}"
        self.left, self.right = min(self.left, word.left), max(self.right, word.right)


#: From left to right.
Row = list[Word]


def is_right_to_left(text: str) -> bool:
    if text.isascii():
        return False
    return 2 * len(_RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))
