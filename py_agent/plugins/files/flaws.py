"""What may be wrong with a part of a document, in words for the model."""

FLAWS = {
    "scanned": "little or no text: it may be a scan or a picture",
    "garbled": "unreliable text: its fonts do not say which letters they have",
    "dynamic": "a form that only Adobe Reader shows: ask the user to print it to a new PDF",
    "damaged": "damaged",
    "cut": "too long to read to its end, except with code",
}


def flaw_note(flaw: str | None) -> str:
    return f"[{FLAWS[flaw][0].upper()}{FLAWS[flaw][1:]}.]" if flaw else ""
