// Reads and writes small strings in session and local storage, under one app's name.

export type StorageArea = "sessionStorage" | "localStorage";

/** What a browser refused to store lasts as long as the page. */
const refused = new Map<string, string | null>();

export class AppStorage {
  #app: string;

  constructor(app: string) {
    this.#app = app;
  }

  get(area: StorageArea, name: string): string | null {
    const key = this.#key(name);
    if (refused.has(area + key)) return refused.get(area + key) ?? null;
    try {
      return globalThis[area].getItem(key);
    } catch {
      return null;
    }
  }

  /** Null removes it. */
  set(area: StorageArea, name: string, value: string | null) {
    const key = this.#key(name);
    try {
      if (value === null) globalThis[area].removeItem(key);
      else globalThis[area].setItem(key, value);
      refused.delete(area + key);
    } catch {
      refused.set(area + key, value);
    }
  }

  #key(name: string) {
    return `py-agent:${this.#app}:${name}`;
  }
}
