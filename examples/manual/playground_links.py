"""A MkDocs hook that links each short example to the playground on the gallery's front page.

An example is a script that talks to an agent, and a playground runs an agent file. So the link has
the example up to its conversation, with what that needs from earlier on the page.
"""

import ast
import json
import re
import subprocess
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mkdocs.structure.pages import Page
from ruff import find_ruff_bin

_BLOCK = re.compile(r"(?ms)^```python\n(.*?)^```$")
#: What a playground cannot give an example: storage, a site, a page, a sign-in, or files to begin.
_OUT_OF_REACH = re.compile(
    r"\b(Local|Site|Replay|PageTools)\(|\b(attachments|context|store)=|\.(context|files)\b"
    r"|\.example\b|localhost|client-ids|def test_"
)
_SCRIPTED = "The model is scripted, and expects this prompt."


@dataclass(frozen=True)
class _Statement:
    """One at an example's top level. Its text has the comments and blank lines before it."""

    node: ast.stmt
    text: str

    @property
    def names(self) -> set[str]:
        """Those that it defines."""
        match self.node:
            case ast.Import(names) | ast.ImportFrom(names=names):
                return {each.asname or each.name.partition(".")[0] for each in names}
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                return {name}
        return _names(self.node, ast.Store)


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    front_page = "../" * (page.url.count("/") + 1)
    for end, source in reversed(list(agent_files(markdown))):
        data = urlsafe_b64encode(zlib.compress(source.encode())).decode().rstrip("=")
        link = f'<p><a href="{front_page}#py-agent=1.{data}">Open in the playground</a></p>'
        markdown = f"{markdown[:end]}\n\n{link}{markdown[end:]}"
    return markdown


def agent_files(markdown: str) -> Iterator[tuple[int, str]]:
    """Where each example that makes an agent ends, and that example as an agent file."""
    earlier: list[_Statement] = []
    for block in _BLOCK.finditer(markdown):
        statements = _statements(block[1])
        source = _with_needs(_up_to_the_agent(statements), earlier)
        if source and not _OUT_OF_REACH.search(source + block[1]):
            yield block.end(), _with_settings(_tidied(source), statements)
        earlier += statements


def _statements(code: str) -> list[_Statement]:
    lines, start, found = code.splitlines(keepends=True), 0, []
    for node in ast.parse(code).body:
        found.append(_Statement(node, "".join(lines[start : node.end_lineno])))
        start = node.end_lineno or start
    return found


def _up_to_the_agent(statements: Sequence[_Statement]) -> Sequence[_Statement]:
    for place, each in enumerate(statements):
        if isinstance(each.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            continue
        if call := next(_calls(each.node, "Conversation"), None):
            before, argument = statements[:place], call.args[0]
            if ast.unparse(argument) == "agent":
                return before if any("agent" in s.names for s in before) else ()
            name = "agents" if isinstance(argument, ast.List) else "agent"
            return [*before, *_statements(f"{name} = {ast.unparse(argument)}\n")]
        if "await " in each.text:
            return ()
    return statements if any("agent" in each.names for each in statements) else ()


def _with_needs(own: Sequence[_Statement], earlier: Sequence[_Statement]) -> str:
    wanted = set().union(*(_names(each.node, ast.Load) for each in own))
    wanted -= set().union(*(each.names for each in own))
    needed: list[_Statement] = []
    for each in reversed(earlier):
        if each.names & wanted:
            needed.insert(0, each)
            wanted = (wanted - each.names) | _names(each.node, ast.Load)
    return "".join(each.text for each in (*needed, *own))


def _tidied(source: str) -> str:
    """With its imports gathered, and only those that it still uses."""
    for command in (["check", "--fix-only", "--select=I,F401"], ["format"]):
        ruff = [find_ruff_bin(), *command, "--isolated", "--quiet", "-"]
        source = subprocess.check_output(ruff, input=source, encoding="utf-8")
    return source


def _with_settings(source: str, statements: Sequence[_Statement]) -> str:
    """The example's first prompt becomes the chat's suggestion."""
    sends = (call for each in statements for call in _calls(each.node, "send"))
    prompts = [arg.value for call in sends for arg in call.args if isinstance(arg, ast.Constant)]
    if not prompts or "# /// script" in source:
        return source
    description = f'# description = "{_SCRIPTED}"\n' if "Mock(" in source else ""
    suggestions = f"# suggestions = {json.dumps(prompts[:1], ensure_ascii=False)}\n"
    return f"# /// script\n# [tool.py-agent]\n{description}{suggestions}# ///\n{source.lstrip()}"


def _calls(tree: ast.AST, name: str) -> Iterator[ast.Call]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == name:
            yield node


def _names(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, use)}
