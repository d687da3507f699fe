// Calls one function of scripts/inside_pyodide.py in a fresh Pyodide.
import { fileURLToPath } from "node:url";
import { loadPyodide } from "pyodide";

const [step, archive] = process.argv.slice(2);
const pyodide = await loadPyodide({
  env: {
    PYTHONDONTWRITEBYTECODE: "1",
    PYDANTIC_DISABLE_PLUGINS: "1",
    // Bytecode ships without its source, so a traceback can use its lines but not its columns.
    PYTHONNODEBUGRANGES: "1",
    // A fixed date, one that a zip can hold, makes the bytecode the same on every build.
    SOURCE_DATE_EPOCH: "315619200",
  },
});
pyodide.mountNodeFS("/checkout", fileURLToPath(new URL("../..", import.meta.url)));
pyodide.runPython("import sys; sys.path.append('/checkout/scripts')");
try {
  pyodide.pyimport("inside_pyodide")[step](archive);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
