"""The characters that old fonts keep at the codes of others: in Symbol, "m" is µ."""

_FONTS = {
    "symbol": dict(
        zip(
            "ABCDEFGHIKLMNOPQRSTUWXYZabcdefghiklmnopqrstuwxyz-£¥¬®°±³´·¸¹»Öå",
            "ΑΒΧΔΕΦΓΗΙΚΛΜΝΟΠΘΡΣΤΥΩΞΨΖαβχδεφγηικλµνοπθρστυωξψζ−≤∞←→°±≥×•÷≠≈√∑",
            strict=True,
        )
    )
    | {each: each for each in " !#%&()+,./0123456789:;<=>?[]"},
    "wingdings": dict(zip(" þýx¨oüû", " ☑☒☒☐☐✓✗", strict=True)),
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def symbol_text(font: str, text: str) -> str:
    """A code may be given as it is, or from U+F000 on."""
    known = _FONTS.get(font.lower(), {})
    codes = (ord(each) - 0xF000 * ("\uf000" <= each <= "\uf0ff") for each in text)
    return "".join(known.get(chr(code), "[symbol]") if code < 256 else chr(code) for code in codes)
