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

#: `Local`'s code under py_agent/, and its engine's assets. Only a site that uses it has them.
LOCAL_MODULES = ("providers/local/*.py", "hosts/browser/local_model.py")
LOCAL_ASSETS = ("wllama", "wllama-compat", "wllama-compat-script")
#: Likewise for a site that reads documents, and for one that has httpx or requests.
DOCUMENT_MODULES = ("documents/*.py",)
HTTP_CLIENT_MODULES = ("hosts/browser/http_clients/*.py",)
#: For a site that uses `Site`, and the assets with which it searches by meaning.
SITE_MODULES = ("plugins/site/*.py", "providers/site_answers.py", "hosts/browser/site.py")
EMBEDDER_ASSETS = ("embedder", "onnxruntime")
#: For a site that uses `MCP`.
MCP_MODULES = ("plugins/mcp/*.py", "oauth/*.py", "hosts/browser/sign_in.py")
#: Only for an author who is watching: under `py-agent dev` and `in_browser`.
DEV_MODULES = ("hosts/browser/dev/*.py",)
#: Only a site that runs model-written code has these.
CODE_ASSETS = ("interpreter", "quickjs")
