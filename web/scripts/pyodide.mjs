// Runs the steps of scripts/inside_pyodide.py, each in a fresh Pyodide.
import { fileURLToPath } from "node:url";
import { loadPyodide } from "pyodide";

const [command, archive] = process.argv.slice(2);

async function inside(step) {
  const pyodide = await loadPyodide({
    // A fixed date (the earliest that a zip holds) makes the bytecode the same on every build.
    env: {
      PYTHONDONTWRITEBYTECODE: "1",
      PYDANTIC_DISABLE_PLUGINS: "1",
      SOURCE_DATE_EPOCH: "315619200",
    },
  });
  pyodide.mountNodeFS("/checkout", fileURLToPath(new URL("../..", import.meta.url)));
  pyodide.runPython("import sys; sys.path.append('/checkout/scripts')");
  pyodide.pyimport("inside_pyodide")[step](archive);
}

try {
  await inside("compile_archive");
  if (command === "compile-and-trace") await inside("trace");
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
