// Keeps slow results from one parse to the next, which is mostly of the same text.

let previous = new Map<string, unknown>();
let current = new Map<string, unknown>();

export function remembered<T>(key: string, compute: () => T): T {
  if (!current.has(key)) current.set(key, previous.has(key) ? previous.get(key) : compute());
  return current.get(key) as T;
}

/** Forgets what the parse that has just ended did not use. */
export function forgetUnused() {
  previous = current;
  current = new Map();
}
