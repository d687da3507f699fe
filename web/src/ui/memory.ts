// Small strings that outlast the page, under one app's name.

export type Place = "sessionStorage" | "localStorage";

/** What a browser refused to store lasts as long as the page. */
const refused = new Map<string, string | null>();

export class Memory {
  #app: string;

  constructor(app: string) {
    this.#app = app;
  }

  get(place: Place, name: string): string | null {
    const key = this.#key(name);
    if (refused.has(place + key)) return refused.get(place + key) ?? null;
    try {
      return window[place].getItem(key);
    } catch {
      return null;
    }
  }

  set(place: Place, name: string, value: string | null) {
    const key = this.#key(name);
    try {
      if (value === null) window[place].removeItem(key);
      else window[place].setItem(key, value);
      refused.delete(place + key);
    } catch {
      refused.set(place + key, value);
    }
  }

  #key(name: string) {
    return `py-agent:${this.#app}:${name}`;
  }
}
