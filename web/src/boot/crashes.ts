// Notices when Python can no longer run, whichever script had called into it.
import type { PyodideAPI } from "pyodide";

export function onCrash(pyodide: PyodideAPI, crashed: (error: unknown) => void) {
  (pyodide as unknown as { _api: { on_fatal: unknown } })._api.on_fatal = crashed;
  // `os._exit` and the like end the interpreter without counting as fatal.
  const check = (error: { name?: string } | undefined) => {
    const hasExited = error?.name === "Exit" || error?.name === "ExitStatus";
    if (hasExited || error instanceof WebAssembly.RuntimeError) crashed(error);
  };
  addEventListener("unhandledrejection", (event) => check(event.reason));
  addEventListener("error", (event) => check(event.error));
}
