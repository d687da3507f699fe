// Holds the files of messages that wait for Python, so that a reload does not lose them.
import { siteUrl } from "../client/site.ts";
import { Memory } from "./memory.ts";

/** A conversation would refuse a larger file, so it is not worth copying. */
const MOST_BYTES = 50 * 2 ** 20;
const DAY_MS = 86_400_000;

const database = () => `py-agent-unsent:${siteUrl("")}`;
const memory = () => new Memory(siteUrl(""));

const outcome = <T>(request: IDBRequest<T>) =>
  new Promise<T>((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = reject;
  });

/** Undefined where storage is full or unavailable. */
async function use<T>(work: (files: IDBObjectStore) => IDBRequest<T>) {
  try {
    const opening = indexedDB.open(database(), 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    const open = await outcome(opening);
    const request = work(open.transaction("files", "readwrite").objectStore("files"));
    open.close();
    return await outcome(request);
  } catch {
    return undefined;
  }
}

export class Shelf {
  readonly key = Math.random();
  #isEmpty = true;

  /** In place of what it held. */
  hold(files: File[]) {
    const kept = files.filter(({ size }) => size <= MOST_BYTES);
    if (kept.length) {
      memory().set("localStorage", "shelved", String(Date.now()));
      use((all) => all.put(kept, this.key));
    } else if (!this.#isEmpty) use((all) => all.delete(this.key));
    this.#isEmpty = !kept.length;
  }
}

/** Empties the shelf of an earlier page. */
export async function takeFromShelf(key: number): Promise<File[]> {
  const files = await use((all) => all.get(key));
  use((all) => all.delete(key));
  return files ?? [];
}

/** Drops what tabs that were closed left behind. */
export function dustShelves() {
  if (Date.now() - Number(memory().get("localStorage", "shelved") ?? Date.now()) < DAY_MS) return;
  memory().set("localStorage", "shelved", null);
  use((all) => all.clear());
}
