// Reads and writes small strings in session and local storage, for one user of one app.
import { failure } from "../protocol.ts";

export type StorageArea = "sessionStorage" | "localStorage";

/** The app's id for whoever is signed in: null for nobody, and empty while it does not know yet. */
export type User = string | null;

/**
 * The name of a random value in local storage, of which each tab keeps a copy. Deleting the user's
 * data removes it, which tells even a tab that was on another page to drop its session storage.
 */
const GENERATION = "generation";
/** One app's id may be another's and a colon, but only the id of a conversation puts one in a name. */
const OWN_NAME = /^([^:]*$|reply-|[\w-]+-of-)/;

/** What a browser refused to store lasts as long as the page. */
const refused = { sessionStorage: new Map(), localStorage: new Map() } as Record<
  StorageArea,
  Map<string, string | null>
>;

export function asUser(user: unknown): User {
  if (user === undefined || user === null) return null;
  if (typeof user === "string" || Number.isSafeInteger(user)) return String(user);
  throw failure("usage", "user must be the id of whoever is signed in, as a string.");
}

/** Tells a user's keys, databases and locks from everyone else's. */
export function storageName(kind: string, app: string, user: User) {
  return user === null ? `${kind}:${app}` : `${kind}-user:${JSON.stringify([app, user])}`;
}

/** While the user is not known, it holds nothing. */
export class AppStorage {
  #prefix: string;

  constructor(
    readonly app: string,
    readonly user: User = null,
  ) {
    this.#prefix = `${storageName("py-agent", app, user)}:`;
  }

  get(area: StorageArea, name: string): string | null {
    if (area === "sessionStorage") this.#dropDeletedSession();
    return this.#read(area, name);
  }

  /** Null removes it. */
  set(area: StorageArea, name: string, value: string | null) {
    if (area === "sessionStorage" && value !== null) {
      this.#dropDeletedSession();
      const generation = this.#read("localStorage", GENERATION) ?? String(Math.random());
      if (this.#write("localStorage", GENERATION, generation)) {
        this.#write(area, GENERATION, generation);
      }
    }
    this.#write(area, name, value);
  }

  clear(area: StorageArea) {
    const keys = [...refused[area].keys()];
    try {
      keys.push(...Object.keys(globalThis[area]));
    } catch {
      // The browser lets the page store nothing.
    }
    for (const key of keys) {
      const name = key.slice(this.#prefix.length);
      if (key.startsWith(this.#prefix) && OWN_NAME.test(name)) this.#write(area, name, null);
    }
  }

  #dropDeletedSession() {
    const seen = this.#read("sessionStorage", GENERATION);
    if (seen && seen !== this.#read("localStorage", GENERATION)) this.clear("sessionStorage");
  }

  #read(area: StorageArea, name: string) {
    const key = this.#prefix + name;
    if (refused[area].has(key)) return refused[area].get(key) ?? null;
    try {
      return globalThis[area].getItem(key);
    } catch {
      return null;
    }
  }

  /** Whether it will outlast the page. */
  #write(area: StorageArea, name: string, value: string | null) {
    if (this.user === "") return false;
    const key = this.#prefix + name;
    try {
      if (value === null) globalThis[area].removeItem(key);
      else globalThis[area].setItem(key, value);
      refused[area].delete(key);
      return true;
    } catch {
      refused[area].set(key, value);
      return false;
    }
  }
}

/** For an isolated runtime. To all else that stores, its user is one who is not known. */
export class MemoryStorage extends AppStorage {
  #values = new Map<string, string | null>();

  constructor() {
    super("", "");
  }

  get(area: StorageArea, name: string) {
    return this.#values.get(area + name) ?? null;
  }

  set(area: StorageArea, name: string, value: string | null) {
    this.#values.set(area + name, value);
  }
}
