"""Turns a page's formulas into TeX, however they were drawn."""

import re
import unicodedata

from selectolax.lexbor import LexborNode

from .nodes import ancestors, attribute, children, element, select

_FORMULAS = (
    "math, .katex, .katex-display, mjx-container, .mwe-math-element, script[type^='math/tex'],"
    " img.math, div.math img, img.latex"
)
#: MathJax 2's copies of a script's TeX.
_COPIES = ".MathJax_Preview, span.MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_CHTML"
_DISPLAYED = ".katex-display, [display=block], [display=true], [type*=display], div.math img"
#: Says that something is missing, where the order of the drawn symbols would mislead.
_UNREADABLE = "[formula]"
#: By MathML element, the TeX for its children.
_LAYOUTS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msub": "{}_{{{}}}",
    "msup": "{}^{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}
_TOKENS = ("mi", "mn", "mo", "mtext", "ms")


def replace_formulas(body: LexborNode) -> None:
    """Each becomes a `<tex>` element, whose text is Markdown."""
    formulas = select(body, _FORMULAS)
    if not formulas:
        return
    if body.css_first("script[type^='math/tex']"):
        for copy in body.css(_COPIES):
            copy.decompose(recursive=False)
        formulas = select(body, _FORMULAS)
    every, displayed = set(formulas), set(body.css(_DISPLAYED))
    for node in [each for each in formulas if every.isdisjoint(ancestors(each))]:
        tex = " ".join(re.sub(r"(?<!\\)%.*", "", _source(node)).split())
        marked = f"$${tex}$$" if node in displayed else rf"\({tex}\)"
        replacement = element("tex", marked if tex else _UNREADABLE)
        # They may hide it.
        for name in {"class", "style", "hidden"}.intersection(node.attributes):
            replacement.attrs[name] = attribute(node, name)
        node.replace_with(replacement)


def _source(formula: LexborNode) -> str:
    if formula.tag == "script":
        return re.sub(r"%\s*(<!\[CDATA\[|\]\]>)", "", formula.text())
    if formula.tag == "img":
        return attribute(formula, "alt")
    if tex := formula.css_first("annotation[encoding*=tex i]:not([encoding^=text])"):
        return tex.text()
    if given := formula.css_first("[data-latex]"):
        return attribute(given, "data-latex")
    if tree := formula.css_first("math") or formula.css_first("[data-mml-node=math]"):
        return _tex(tree)
    # KaTeX's HTML alone has the parts of a fraction, and scripts, from the bottom up.
    return "" if formula.css_first(".vlist, mjx-math") else formula.text()


def _tex(node: LexborNode) -> str:
    """Of MathML, or of MathJax's SVG, whose groups are named after it."""
    drawn_as = attribute(node, "data-mml-node")
    name = drawn_as or node.tag
    if name in _TOKENS:
        glyphs = (chr(int(attribute(each, "data-c"), 16)) for each in node.css("[data-c]"))
        return _token(name, unicodedata.normalize("NFKC", "".join(glyphs)) or node.text())
    inner = [each for each in children(node) if each.tag not in ("rect", "line", "annotation")]
    parts = [_tex(each) for each in inner]
    if drawn_as == "msubsup":
        parts[1:] = parts[:0:-1]
    if drawn_as in ("msqrt", "mroot"):
        parts = [part for part in parts if part != "√"]
    if name == "mfrac" and re.fullmatch(r"0\D*", attribute(node, "linethickness")):
        return "{" + r" \atop ".join(parts) + "}"
    if name in _LAYOUTS:
        if parts and " " in parts[0] and name not in ("mfrac", "mroot"):
            parts[0] = f"{{{parts[0]}}}"
        return _LAYOUTS[name].format(*parts, "", "", "")
    return _joined(node, str(name), parts)


def _joined(node: LexborNode, name: str, parts: list[str]) -> str:
    row = " ".join(filter(None, parts))
    match name:
        case "msqrt":
            return rf"\sqrt{{{row}}}"
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mfenced":
            opening, closing = node.attrs.sget("open", "("), node.attrs.sget("close", ")")
            return _token("mo", opening) + ", ".join(parts) + _token("mo", closing)
        case "mmultiscripts":
            return _scripts(node, parts)
        case "semantics" | "maction":
            return "".join(parts[:1])
        case "mphantom":
            return ""
    return row


def _scripts(node: LexborNode, parts: list[str]) -> str:
    """A base, then pairs of scripts after it, then `<mprescripts>` and pairs before it."""
    tags = [each.tag for each in children(node)]
    split = tags.index("mprescripts") if "mprescripts" in tags else len(parts)
    after, before = (
        "".join(f"{{}}_{{{a}}}^{{{b}}}" for a, b in zip(each[::2], each[1::2], strict=False))
        for each in (parts[1:split], parts[split + 1 :])
    )
    return before + "".join(parts[:1]) + after


def _token(name: str, text: str) -> str:
    # U+2061 to U+2064 are the invisible operators.
    text = re.sub(r"[{}%#&$_]", r"\\\g<0>", re.sub("[\u2061-\u2064]", "", text))
    return rf"\text{{{text}}}" if name in ("mtext", "ms") and text.strip() else text.strip()
