// The page's part of the files benchmark.
import { load } from "/files/py-agent.js";

const runtime = await load();
let conversation;

const input = document.body.appendChild(document.createElement("input"));
input.type = "file";

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

export async function open(id) {
  conversation = await runtime.conversation({ id });
}

/** Milliseconds for a whole run, with the input's file attached. Throws if the reply is wrong. */
export async function ask(prompt, expected) {
  const began = performance.now();
  const { text, error } = await conversation.send(prompt, { attachments: input.files }).result;
  const took = performance.now() - began;
  if (text !== expected) throw new Error(`${prompt} gave: ${text} ${JSON.stringify(error)}`);
  input.value = "";
  return took;
}

export const deleteFile = (path) => conversation.deleteFile(path);

export const sizes = async () => (await conversation.state()).files.map(({ size }) => size);

export async function digest(path) {
  const bytes = await (await conversation.readFile(path)).arrayBuffer();
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
}

export async function download() {
  const href = URL.createObjectURL(await conversation.exportFile());
  Object.assign(document.createElement("a"), { href, download: "export.json" }).click();
}

export const importInput = () => runtime.importConversation(input.files[0]);

/** The length of every line and piece of a file that the site has in IndexedDB. */
export async function storedBytes() {
  let total = 0;
  for (const { name } of await indexedDB.databases()) {
    const database = await settled(indexedDB.open(name));
    for (const store of database.objectStoreNames) {
      const values = await settled(database.transaction(store).objectStore(store).getAll());
      for (const value of values) total += new Blob([value]).size;
    }
    database.close();
  }
  return total;
}
