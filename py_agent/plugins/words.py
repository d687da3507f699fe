"""What the searches of `Files` and `Site` agree on about words."""

#: For SQLite's FTS5, which CPython and Pyodide both have.
TOKENIZER = "porter unicode61 remove_diacritics 2"

#: For a character class: the scripts that put no spaces between words, or none before an ending.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\u0e00-\u0e7f"

#: These only shape a question.
QUESTION_WORDS = frozenset(
    "a an and are can do does for how i in is it me my of on or the to what when where which "  # noqa: SIM905
    "who why with you be should that there this was will would".split()
)
