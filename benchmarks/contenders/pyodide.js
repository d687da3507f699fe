// Stock Pyodide in a worker: alone, or running one of the Python libraries.

export async function start({ url, key }, library) {
  const worker = new Worker(new URL("pyodide-worker.js", import.meta.url), { type: "module" });
  const exchange = (message, onText) =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => {
        if (typeof data === "string") onText(data);
        else if (data.error) reject(new Error(data.error));
        else resolve();
      };
      worker.postMessage(message);
    });
  await exchange({ url, key, library });
  return () => (prompt, onText) => exchange({ prompt }, onText);
}
