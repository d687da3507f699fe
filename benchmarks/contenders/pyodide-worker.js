// The worker of pyodide.js.
import { loadPyodide } from "/pyodide/pyodide.mjs";

let ask;

async function handle({ url, key, library, prompt }) {
  if (prompt) return ask(prompt, (text) => postMessage(text));
  const archive = library && fetch(`/${library}.zip`).then((response) => response.arrayBuffer());
  const pyodide = await loadPyodide();
  if (!library) return;
  pyodide.unpackArchive(await archive, "zip", { extractDir: pyodide._api.sitePackages });
  ask = pyodide.pyimport(`with_${library}`).start(url, key);
}

self.onmessage = ({ data }) =>
  handle(data).then(
    () => postMessage({}),
    (error) => postMessage({ error: String(error) }),
  );
