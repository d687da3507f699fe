"""What a build has for a playground."""

import json

import pytest

from py_agent import UsageError
from py_agent.cli.build import build_alone
from tests.support.browser import decompressed
from tests.support.playground import DOUBLER

pytestmark = pytest.mark.usefixtures("built_runtime")


def build(folder, source, name="agent.py", *, playground=True):
    (folder / name).write_bytes(source)
    build_alone(folder / name, folder / "site", single_file=False, playground=playground)
    return {path.name: path.read_bytes() for path in (folder / "site").rglob("*.*")}


def test_a_site_without_a_playground_has_none_of_it(tmp_path):
    def has(files, needle):
        return any(needle in decompressed(data) for data in files.values())

    needles = b"cm-editor", b"py-agent-playground", b'agentSource":', b"browser/output.pyc"
    with_one = build(tmp_path, DOUBLER.encode())
    without = build(tmp_path, DOUBLER.encode(), playground=False)

    assert [has(with_one, each) for each in needles] == [True] * 4
    assert [has(without, each) for each in needles] == [False] * 4
    assert b"@codemirror/view" in with_one["NOTICES.txt"]
    assert b"@codemirror/view" not in without["NOTICES.txt"]


@pytest.mark.parametrize(
    ("saved", "shown"),
    [
        ("\ufeff# é\r\nagent = 1\r\n".encode(), "# é\nagent = 1\n"),
        ("# coding: latin-1\nagent = 'é'\n".encode("latin-1"), "# coding: utf-8\nagent = 'é'\n"),
    ],
)
def test_the_editor_has_the_files_text_however_it_was_saved(tmp_path, saved, shown):
    assert json.loads(build(tmp_path, saved)["py-agent.json"])["agentSource"] == shown


def test_a_module_that_the_readers_code_would_hide_is_refused(tmp_path):
    (tmp_path / "agent.py").write_text(DOUBLER)

    with pytest.raises(UsageError, match="Rename the module"):
        build(tmp_path, b"from agent import agent", "main.py")
