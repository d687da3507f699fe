"""A notebook's habits, with the real pandas and matplotlib."""

import builtins
import io
import os
import sys
from base64 import b64decode

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import pytest
from PIL import Image

from py_agent.hosts.browser.import_hooks import after_import
from py_agent.hosts.browser.sandbox.guest.notebook.notebook import Notebook, without_magics
from py_agent.hosts.browser.sandbox.guest.notebook.stray_files import StrayFiles
from py_agent.workspace import Workspace


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    matplotlib.use("Agg")
    # A notebook changes these for good, so each is set to itself here, to be put back.
    for owner, name in ((plt, "show"), (plt.Figure, "show"), (plt.Figure, "savefig")):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    monkeypatch.setattr(builtins, "display", None, raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)
    notebook = Notebook(str(tmp_path))
    notebook.files = Workspace()
    notebook.begin(notebook.files, ())
    yield notebook
    plt.close("all")
    for name in ("IPython", "IPython.display"):
        sys.modules.pop(name, None)


def picture(file):
    return Image.open(io.BytesIO(b64decode(file.data)))


def test_each_show_and_each_figure_left_open_is_one_image(notebook, capsys):
    plt.plot([1, 2], color="#ff0000")
    plt.show()
    pd.Series([3, 1]).plot.bar(color="#0000ff")
    plt.figure()

    assert notebook.show_open_figures() == "[Shown to the user: figure-2.png]"

    assert capsys.readouterr().out == "[Shown to the user: figure-1.png]\n"
    assert list(notebook.files) == ["figure-1.png", "figure-2.png"]
    colours = [
        {c for _, c in picture(each).convert("RGB").getcolors(99_999)}
        for each in notebook.outputs.images
    ]
    assert [((255, 0, 0) in each, (0, 0, 255) in each) for each in colours] == [
        (True, False),
        (False, True),
    ]
    assert plt.get_fignums() == []


def test_a_figure_that_is_the_last_value_is_not_shown_twice(notebook):
    figure, axes = plt.subplots(figsize=(60, 4))
    axes.plot([1])

    assert "figure-1.png" in notebook.show(figure) and notebook.show_open_figures() == ""
    assert picture(notebook.outputs.images[0]).width <= 2000


def test_a_figure_that_was_saved_makes_no_second_file_unless_it_changed(notebook):
    plt.plot([1])
    plt.savefig("chart.png", bbox_inches="tight")
    plt.show()
    plt.plot([1])
    plt.savefig("draft.png")
    plt.title("Changed")
    plt.show()

    assert [each.name for each in notebook.outputs.images] == ["chart.png", "figure-1.png"]
    assert list(notebook.files) == ["figure-1.png"]


def test_a_figure_that_cannot_be_drawn_is_reported_and_closed(notebook):
    plt.title(r"$\nosuchcommand$")

    assert "could not be drawn: ValueError" in notebook.show_open_figures()
    assert plt.get_fignums() == []


def test_a_data_frame_is_a_table_for_the_visitor_and_short_for_the_model(notebook):
    frame = pd.DataFrame({"name": ["<b>"] * 100_000, "n": range(100_000)})

    text = notebook.show(frame)

    assert len(text) < 500 and "99999" in text and "[100000 rows x 2 columns]" in text
    [shown] = notebook.outputs.displays
    assert shown["type"] == "html" and "<td>&lt;b&gt;</td>" in shown["text"]


def with_forms(**forms):
    methods = {
        f"_repr_{name}_": lambda self, form=form, **_: form() if callable(form) else form
        for name, form in forms.items()
    }
    return type("Rich", (), methods)()


def test_the_best_form_that_works_is_taken(notebook, capsys):
    display(  # noqa: F821
        with_forms(png=lambda: 1 / 0, svg="<svg/>", html="<p>no</p>"),
        with_forms(html=None, markdown="**bold**"),
        with_forms(mimebundle=({"text/html": "<style>p{}</style><p>Hi</p><script>1</script>"}, {})),
        with_forms(latex="$x$"),
        with_forms(json={"a": 1}),
        pd.DataFrame,
        "text",
    )

    assert capsys.readouterr().out.splitlines() == [
        "[Shown to the user: image-1.svg]",
        "**bold**",
        "Hi",
        "[What its scripts or frames would draw is not shown.]",
        "$x$",
        "{'a': 1}",
        repr(pd.DataFrame),
        "'text'",
    ]
    kinds = [each["type"] for each in notebook.outputs.displays]
    assert kinds == ["image", "markdown", "html", "markdown"]
    assert dict(notebook.files) == {"image-1.svg": b"<svg/>"} and notebook.outputs.images == []


def test_too_much_is_not_shown_and_the_model_is_told(notebook):
    assert "over 200,000 characters" in notebook.show(with_forms(html="x" * 200_001))
    said = [notebook.show(with_forms(markdown="x")) for _ in range(21)]

    assert len(notebook.outputs.displays) == 20 and "may show 20 things" in said[-1]


def test_ipythons_display_is_there_for_code_that_imports_it(notebook):
    assert "IPython" not in sys.modules
    notebook.begin(notebook.files, {"IPython"})
    Image.new("RGB", (2, 3)).save("a.jpg")
    code = (
        "%matplotlib inline\nfrom IPython.display import *\ndisplay(HTML('<hr>'), Image('a.jpg'))"
    )

    exec(without_magics(code), {})
    pd.Series([1]).plot()

    assert notebook.outputs.displays[0] == {"type": "html", "text": "<hr>"}
    assert picture(notebook.outputs.images[0]).size == (2, 3)
    assert "figure-1.png" in notebook.show_open_figures()


def test_a_file_left_elsewhere_is_reported_once(tmp_path):
    for path in ("old.txt", "work/kept.txt", "tmp/out.csv", "tmp/.cache/fonts.json"):
        os.makedirs((tmp_path / path).parent, exist_ok=True)
        (tmp_path / path).touch()
        if path == "old.txt":
            strays = StrayFiles(str(tmp_path), [str(tmp_path / "work")])

    assert f"the user: {tmp_path}/tmp/out.csv. To keep" in strays.report()
    assert strays.report() == ""


def test_a_library_is_changed_when_it_is_imported_and_no_sooner(tmp_path, monkeypatch):
    (tmp_path / "late_library.py").write_text("VALUE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])

    after_import("late_library", lambda module: setattr(module, "VALUE", module.VALUE + 1))

    assert "late_library" not in sys.modules
    assert __import__("late_library").VALUE == 2
