"""Turns pages into the terms of a site's index, and picks those that a query is about."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from py_agent.toolkit import QUESTION_WORDS, TOKENIZER, is_unspaced, searchable

MOST_CHARACTERS = 2000
_MOST_TERMS = 32

#: By language, the words that only shape a question. English ones are left out on any site.
_FILLERS = {
    "en": " ".join(QUESTION_WORDS) + " am about any could did have if im please s t tell want we",
    "de": "ich wie was wo wann warum welche kann soll muss ist sind der die das den dem ein eine "
    "einen mein meine man es und zu mit für von im lange viel",
    "es": "cómo qué dónde cuándo cuánto cuál por puedo debo es el la los las un una mi de en y se",
    "fr": "je j comment quoi que qu quel quelle où quand pourquoi combien est ce puis dois faut "
    "faire il le la les l un une mon ma mes de du des d et à pour",
    "it": "come cosa che dove quando perché quanto posso devo è il lo la le un una mio di per si",
    "nl": "ik hoe wat waar wanneer waarom welke kan moet is zijn de het een mijn en van voor met",
    "pt": "como que onde quando quanto qual por posso devo é o os as um uma meu de da em e se eu",
    "ru": "как что где когда почему сколько какой можно нужно ли я мне мой это в на и с для",
}
#: English words that say little in a sentence, though they may in a name or among a few keywords.
_COMMON = (
    "after all also another as at been before but by don doesn each every from get got had has her "
    "his instead into its just let like make need no not one only other our out own so some "
    "someone something than their them then they too up very way were while without your"
)
_FEW_KEYWORDS = 3
_NAME = re.compile(r"\b\w+[_.]\w[\w.]*")
_FILLING_PHRASES = re.compile(
    r"(?i)\bhow (long|many|much|often)\b"
    "|为什么|為什麼|怎么样|怎[么麼样樣]|什[么麼]|如何|多[少久]|[应應][该該]|可以|需要|请问|哪[里裡儿]"
    "|[我你的了吗嗎呢是]|[们們]|想知道|能不能"
    "|について|教えて|ください|いくら|どう|どの|くらい|[でま]すか?|でき|する|して|いい|[何はをがのに]"
)
_KATAKANA = re.compile("[\u30a0-\u30ff]+")


def terms_of(*texts: str) -> list[list[str]]:
    """Each text's terms, in order."""
    found: list[list[str]] = [[] for _ in texts]
    with closing(_table(["text"], ([text] for text in texts))) as table:
        for row, term in table.execute("SELECT doc, term FROM terms ORDER BY doc, offset"):
            found[row].append(term)
    return found


def count_terms(rows: Iterable[tuple[str, str, str]]) -> Iterator[tuple[str, int, int, int, int]]:
    """Each term, a row that has it, and how often each column does. Sorted by the first two."""
    counts = "sum(col = 'a'), sum(col = 'b'), sum(col = 'c')"
    with closing(_table(["a", "b", "c"], rows)) as table:
        yield from table.execute(
            f"SELECT term, doc, {counts} FROM terms GROUP BY 1, 2 ORDER BY 1, 2"
        )


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> sqlite3.Connection:
    table, names = sqlite3.connect(":memory:"), ", ".join(columns)
    table.execute(
        f"CREATE VIRTUAL TABLE t USING fts5({names}, content='', tokenize=\"{TOKENIZER}\")"
    )
    table.execute("CREATE VIRTUAL TABLE terms USING fts5vocab(t, instance)")
    table.executemany(
        f"INSERT INTO t(rowid, {names}) VALUES (?{', ?' * len(columns)})",
        ((number, *map(searchable, row)) for number, row in enumerate(rows)),
    )
    return table


def query_terms(query: str, languages: Iterable[str]) -> list[str]:
    query = query[:MOST_CHARACTERS]
    fillers = " ".join(_FILLERS.get(language, "") for language in {"en", *languages})
    whole, trimmed, named, unwanted, common = terms_of(
        query, _FILLING_PHRASES.sub(" ", query), " ".join(_NAME.findall(query)), fillers, _COMMON
    )
    if len(whole) > _FEW_KEYWORDS:
        unwanted += common
    kept = [term for term in trimmed if term in named or term not in unwanted] or whole
    return list(dict.fromkeys(kept))[:_MOST_TERMS]


def filler_counts(text: str, languages: Sequence[str]) -> Counter[str]:
    """By language, how many of a text's words shape a question in it."""
    own, *fillers = terms_of(
        text[:MOST_CHARACTERS], *(_FILLERS.get(each, "") for each in languages)
    )
    counts = (len({*own}.intersection(each)) for each in fillers)
    return Counter(dict(zip(languages, counts, strict=True)))


def weight_if_absent(term: str) -> float:
    """How much it tells that the site lacks this term, where a word would tell 1."""
    if not is_unspaced(term) or _KATAKANA.fullmatch(term):
        return 1
    # A character is about half of a word, and a pair may as well straddle two.
    return 0.5 if len(term) == 1 else 0
