"""Turns matplotlib's figures into images, as a notebook's inline backend does."""

import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from py_agent.hosts.browser.sandbox.guest.notebook.outputs import Outputs

_LONGEST_SIDE = 2000
#: What the chat draws of the files that code saves.
_DRAWN = (".png", ".jpg", ".jpeg", ".svg", ".webp")


def is_figure(value: Any) -> bool:
    module = sys.modules.get("matplotlib.figure")
    return module is not None and isinstance(value, module.Figure)


def open_figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [each.canvas.figure for each in sorted(managers, key=lambda each: each.num)]


class Figures:
    """Lives as long as the interpreter. `root` is the folder of the conversation's files."""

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
        pyplot.show = lambda *args, **options: self._display(*open_figures())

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
