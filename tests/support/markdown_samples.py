"""Random Markdown, whose code is known, from the pieces that are hardest to draw in parts."""

from random import Random

_INLINE = [
    *["word", "two words", "**bold**", "*it*", "`a  b`", "~~gone~~", "3~5", "**注意：**请", "😀"],
    *["[ref][r]", "[a](/b)", "https://example.com/a_b", "note[^1]", "$x_1$", "$5", "&copy;"],
    *["*", "**", "_", "[", "]", "<b>", "\\*", "|"],
]
_CODE = [
    *["x = 1", "\tindented()", "", "    ", '"""', "# not a heading", "- not an item", "`` `"],
    *["a **b** $c$ &amp; <d>", "trailing  ", "'San Jose 57', " * 90, "é😀\u00a0"],
]
_OTHER = ["---", "[r]: /target", "[^1]: A note.", "$$\na\n=\nb\n$$", "<div>\n*html*\n</div>"]


class Sample:
    """`code` is what each Copy button must give, in order."""

    def __init__(self, seed):
        self._random = Random(seed)
        self.code = []
        self.text = self._blocks(depth=0, most=16)

    def deltas(self):
        count = min(self._random.choice([5, 40]), len(self.text) - 1)
        cuts = sorted(self._random.sample(range(1, len(self.text)), count))
        return [self.text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]

    def _line(self):
        return " ".join(["Text", *self._random.choices(_INLINE, k=self._random.randint(0, 12))])

    def _blocks(self, depth, most):
        count = self._random.randint(most // 2, most)
        return "\n\n".join([self._line(), *(self._block(depth) for _ in range(count))])

    def _block(self, depth):
        kinds = [self._line, self._fence, self._fence, self._table, self._heading, self._other]
        if depth < 2 and self._random.random() < 0.35:
            return self._random.choice([self._list, self._quote])(depth + 1)
        return self._random.choice(kinds)()

    def _other(self):
        # The line after it keeps an indented block from joining a footnote.
        return f"{self._random.choice(_OTHER)}\n\n{self._line()}"

    def _heading(self):
        return self._random.choice(["## {}", "{}\n==="]).format(self._line())

    def _table(self):
        rows = (f"| {self._line()} | 1 |" for _ in range(self._random.choice([1, 30])))
        return "\n".join(["| a | b |", "|---|--:|", *rows])

    def _fence(self):
        code = "\n".join(self._random.choices(_CODE, k=self._random.choice([1, 5, 90])))
        self.code.append(code)
        fence = self._random.choice(["```", "~~~", "````"])
        return f"{fence}{self._random.choice(['', 'python', 'sql'])}\n{code}\n{fence}"

    def _list(self, depth):
        mark = self._random.choice(["- ", "1. ", "99. "])
        items = (self._blocks(depth, 2) for _ in range(self._random.randint(1, 3)))
        return "\n".join(mark + item.replace("\n", "\n" + " " * len(mark)) for item in items)

    def _quote(self, depth):
        return "> " + self._blocks(depth, 2).replace("\n", "\n> ")
