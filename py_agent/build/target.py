"""The Python that runs in the browser."""

PYTHON = "3.14"
STDLIB = f"/lib/python{PYTHON}"
SITE_PACKAGES = f"{STDLIB}/site-packages"
#: Where Pyodide's loader puts them, and its `dlopen` looks.
SHARED_LIBRARIES = "/usr/lib"

#: Makes uv resolve for the browser, markers included, from any host.
UV_FLAGS = (
    *("--only-binary", ":all:"),
    *("--python-version", PYTHON),
    *("--python-platform", "wasm32-pyemscripten_2026_0"),
)
