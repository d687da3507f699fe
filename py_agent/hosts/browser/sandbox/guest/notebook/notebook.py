"""Gives code `display()` and `plt.show()`, and shows what each call leaves."""

import builtins
import importlib.util
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from py_agent.hosts.browser.import_hooks import after_import
from py_agent.hosts.browser.sandbox.guest.notebook import ipython
from py_agent.hosts.browser.sandbox.guest.notebook.figures import Figures, is_figure, open_figures
from py_agent.hosts.browser.sandbox.guest.notebook.outputs import Outputs
from py_agent.workspace import Workspace


def without_magics(code: str) -> str:
    """`%matplotlib inline` asks for what happens anyway. After `!pip`, the import will tell."""
    return re.sub(r"(?m)^(%matplotlib|[!%]pip install)\b.*", "", code)


class Notebook:
    """Lives as long as the interpreter. `root` is the folder of the conversation's files."""

    outputs: Outputs

    def __init__(self, root: str) -> None:
        self._figures = Figures(Path(root).resolve(), self.display)
        vars(builtins)["display"] = self.display
        after_import("matplotlib.pyplot", self._figures.change_pyplot)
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
        if is_figure(value):
            return self._figures.add(value, self.outputs)
        return self.outputs.add(value)

    def show_open_figures(self) -> str:
        lines = []
        for figure in open_figures():
            try:
                lines.append(self.show(figure))
            except Exception as error:
                lines.append(f"[A figure could not be drawn: {type(error).__name__}: {error}]")
        return "\n".join(filter(None, lines))
