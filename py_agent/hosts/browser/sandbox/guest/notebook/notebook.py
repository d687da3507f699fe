"""Gives code `display()`, `plt.show()` and `chart.show()`, and shows what each call leaves."""

import builtins
import importlib.util
import io
import os
import re
import sys
from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from py_agent.hosts.browser.import_hooks import after_import
from py_agent.hosts.browser.sandbox.guest.notebook import ipython
from py_agent.hosts.browser.sandbox.guest.notebook.outputs import Outputs
from py_agent.workspace import Workspace

_LONGEST_SIDE = 2000
#: What the chat draws of the files that code saves.
_DRAWN = (".png", ".jpg", ".jpeg", ".svg", ".webp")


def without_magics(code: str) -> str:
    """`%matplotlib inline` asks for what happens anyway. After `!pip`, the import will tell."""
    return re.sub(r"(?m)^(%matplotlib|[!%]pip install)\b.*", "", code)


class Notebook:
    """Lives as long as the interpreter. `root` is the folder of the conversation's files."""

    outputs: Outputs

    def __init__(self, root: str) -> None:
        self._figures = _Figures(Path(root).resolve(), self.display)
        vars(builtins)["display"] = self.display
        after_import("matplotlib.pyplot", self._figures.change_pyplot)
        after_import("altair", self._change_altair)
        # pandas hides the middle columns of a table that is wider than the terminal.
        os.environ["COLUMNS"] = "200"

    def begin(self, files: Workspace, imported: Collection[str]) -> None:
        """Before each call's code, which imports these modules."""
        self.outputs = Outputs(files)
        self._figures.saved.clear()
        is_wanted = "IPython" in imported and "IPython" not in sys.modules
        if is_wanted and importlib.util.find_spec("IPython") is None:
            ipython.install(self.display)

    def display(self, *values: Any, **_: Any) -> None:
        """Show values to the user."""
        for value in values:
            if text := self.show(value):
                print(text)

    def show(self, value: Any) -> str:
        """Returns the text that the model reads."""
        if _is_figure(value):
            return self._figures.add(value, self.outputs)
        return self.outputs.add(value)

    def show_open_figures(self) -> str:
        lines = []
        for figure in _open_figures():
            try:
                lines.append(self.show(figure))
            except Exception as error:
                lines.append(f"[A figure could not be drawn: {type(error).__name__}: {error}]")
        return "\n".join(filter(None, lines))

    def _change_altair(self, altair: Any) -> None:
        """Its own methods need IPython."""
        mixin = altair.TopLevelMixin
        mixin.show = mixin.display = lambda chart, *args, **options: self.display(chart)


def _is_figure(value: Any) -> bool:
    module = sys.modules.get("matplotlib.figure")
    return module is not None and isinstance(value, module.Figure)


def _open_figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [each.canvas.figure for each in sorted(managers, key=lambda each: each.num)]


class _Figures:
    """Turns matplotlib's figures into images, as a notebook's inline backend does."""

    def __init__(self, root: Path, display: Callable[..., None]) -> None:
        self._root = root
        self._display = display
        #: The figures that this call has saved as an image, which the visitor will see anyway.
        self.saved: WeakKeyDictionary[Any, Path] = WeakKeyDictionary()

    def change_pyplot(self, pyplot: Any) -> None:
        """Not a backend of our own, since code often begins with `matplotlib.use("Agg")`."""
        save = pyplot.Figure.savefig

        @wraps(save)
        def savefig(figure: Any, fname: Any, *args: Any, **options: Any) -> None:
            save(figure, fname, *args, **options)
            if isinstance(fname, str | os.PathLike) and Path(fname).suffix.lower() in _DRAWN:
                self.saved[figure] = Path(fname).resolve()
                figure.stale = False

        pyplot.Figure.savefig = savefig
        pyplot.Figure.show = lambda figure, warn=True: self._display(figure)
        pyplot.show = lambda *args, **options: self._display(*_open_figures())

    def add(self, figure: Any, outputs: Outputs) -> str:
        """Closes it too, so that the next plot starts a new one."""
        file = None if figure.stale else self.saved.get(figure)
        is_saved = file and file.is_file() and file.is_relative_to(self._root)
        saved_as = file.relative_to(self._root).as_posix() if file and is_saved else None
        try:
            # The background is a child of every figure.
            if len(figure.get_children()) < 2:
                return ""
            image = io.BytesIO()
            dpi = min(max(figure.dpi, 120), _LONGEST_SIDE / max(figure.get_size_inches()))
            figure.savefig(image, format="png", dpi=dpi, bbox_inches="tight")
            return outputs.add_image("image/png", image.getvalue(), "figure", saved_as)
        finally:
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close(figure)
