"""Keeps a release's examples, and the names that its manual shows, beside this file.

Usage: python -m tests.released.freeze VERSION COMMIT
"""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.manual import blocks

FOLDER = Path(__file__).parent
#: Its readers change py-agent, and it promises them nothing.
FOR_DEVELOPERS = "docs/architecture.md"
PUBLIC_MODULES = ("", ".providers", ".plugins", ".errors", ".host", ".toolkit", ".testing")

#: Each subject's page, and names by which its tables are known: any one in the first column.
TABLES = {
    "Agent()": ("agents", "tool_mode"),
    "tool()": ("agents", "sandbox"),
    "Conversation": ("agents", "subscribe", "active_agent"),
    "outcomes": ("agents", "limit_reached"),
    "events": ("agents", "run_start"),
    "Limits()": ("limits", "turns", "tool_seconds"),
    "Plugin": ("plugins", "before_tool"),
    "PluginContext": ("plugins", "parent_call_id"),
    "Host": ("plugins", "resolve"),
    "Store": ("log-format", "append"),
    "files": ("tools", "read_text"),
    "file tools": ("tools", "edit_file"),
    "providers": ("providers", "openrouter"),
    "OpenAIChat()": ("providers", "base_url"),
    "error kinds": ("providers", "quota"),
    "Request": ("providers", "last_user_text"),
    "settings": ("command", "suggestions"),
    "js options": ("javascript", "getApiKey"),
    "js runtime": ("javascript", "deleteConversation"),
    "js conversation": ("javascript", "subscribe", "followUp"),
    "js element": ("chat", "words"),
    "css properties": ("chat", "accent"),
    "Replay()": ("providers", "strict"),
    "MCP()": ("mcp", "prefix"),
    "Code()": ("code", "memory"),
    "Local()": ("local", "tool_calling"),
}
#: The tables of docs/chat.md that have their names in the second column, by its heading.
LISTS = {"Parts": "parts", "Names": "words"}


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=FOLDER.parents[1], text=True)


def tables(page):
    """Each is a list of rows, of which the first has the headings."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", page):
        headings, _, *rows = (re.split(r"(?<!\\)\|", row)[1:-1] for row in table.splitlines())
        yield [headings, *rows]


def names_in(rows, column):
    """`await send(text, agent=)` gives `send`, and `send(agent=)` for its keyword."""
    for code in (code for row in rows[1:] for code in re.findall("`([^`]+)`", row[column])):
        if found := re.match(r"(?:await )?(?:Conversation\.)?([\w-]+)", code):
            yield found[1]
            yield from (f"{found[1]}({word}=)" for word in re.findall(r"[( ](\w+)=", code))


def tabled_names(pages):
    names = {}
    for subject, (page, *marks) in TABLES.items():
        for rows in tables(pages.get(page, "")):
            if set(marks) & (found := set(names_in(rows, 0))):
                names.setdefault(subject, set()).update(found)
    for rows in tables(pages["chat"]):
        if subject := LISTS.get(rows[0][1].strip()):
            names[subject] = set(names_in(rows, 1))
    return names


def commands(page):
    """Each command, alone and with each of its options."""
    for command, rest in re.findall(r"(?m)^\| `py-agent (\w+)(.*?)`", page):
        yield command
        yield from (f"{command} {flag}" for flag in re.findall(r"\[(-[\w-]+)", rest))


def exports(commit, files, module):
    stem = f"py_agent{module}".replace(".", "/")
    paths = (f"{stem}/__init__.pyi", f"{stem}/__init__.py", f"{stem}.py")
    path = next((path for path in paths if path in files), None)
    if path is None:
        return
    for node in ast.parse(git("show", f"{commit}:{path}")).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            is_own = node.level or node.module.startswith("py_agent")
            if is_own and ("__init__" in path or module == ".toolkit"):
                yield from (alias.name for alias in node.names)


def frozen(commit):
    files = git("ls-tree", "-r", "--name-only", commit).split()
    paths = [p for p in files if re.fullmatch(r"(README|docs/[\w-]+)\.md", p)]
    pages = {Path(p).stem: git("show", f"{commit}:{p}") for p in paths if p != FOR_DEVELOPERS}
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", "\n".join(pages.values())))
    shown = set(re.findall(r"(?<![\w.])\w+", code))
    names = tabled_names(pages) | {"commands": set(commands(pages["command"]))}
    for module in PUBLIC_MODULES:
        names[f"py_agent{module}"] = shown.intersection(exports(commit, files, module))
    return {
        "names": {subject: sorted(found) for subject, found in names.items() if found},
        **{
            language: {name: found for name in pages if (found := blocks(pages[name], language))}
            for language in ("python", "js")
        },
    }


def one_entry_a_line(sections):
    def lines(section):
        return ",\n".join(f"{json.dumps(key)}: {json.dumps(section[key])}" for key in section)

    body = ",\n".join(f'"{name}": {{\n{lines(section)}\n}}' for name, section in sections.items())
    return f"{{\n{body}\n}}\n"


if __name__ == "__main__":
    version, commit = sys.argv[1:]
    (FOLDER / f"manual-{version}.json").write_text(one_entry_a_line(frozen(commit)))
