// Remembers, across a reload, the charts whose drawing never ended.
// A browser cannot cap a worker's memory, and may end the whole tab when that runs out.

const KEY = "py-agent:unfinished-chart:";
let current: string | undefined;

function keyOf(spec: string) {
  let hash = 0;
  for (let at = 0; at < spec.length; at++) hash = (Math.imul(hash, 31) + spec.charCodeAt(at)) | 0;
  return `${KEY}${spec.length}:${hash}`;
}

/** A page may be denied storage, and a chart must work without it. */
function withStorage<T>(use: (storage: Storage) => T) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

export function wasUnfinished(spec: string) {
  const key = keyOf(spec);
  return key !== current && Boolean(withStorage((storage) => storage.getItem(key)));
}

export function markUnfinished(spec: string) {
  withStorage((storage) => storage.setItem(keyOf(spec), "1"));
}

/** The mark stays only if the tab dies before `draw` settles. */
export async function whileMarked<T>(spec: string, draw: () => Promise<T>) {
  const key = keyOf(spec);
  current = key;
  withStorage((storage) => storage.setItem(key, "1"));
  try {
    return await draw();
  } finally {
    unmark();
  }
}

function unmark() {
  withStorage((storage) => current && storage.removeItem(current));
  current = undefined;
}

addEventListener("pagehide", unmark);
