// Keeps a reader's edits in local storage, each under its page and the code that it began as.
import { adler32 } from "../boot/checksum.ts";

const PREFIX = "py-agent-playground-v1:";

/** Tells one text from the few others that a page has. */
export const fingerprint = (text: string) => adler32(new TextEncoder().encode(text)).toString(36);

/** One playground's edit of the page's own code or, given a `link`, of that link's. */
export class Edit {
  readonly key: string;

  constructor(name: string, link?: string) {
    const page = location.pathname.replace(/\/index\.html$/, "/");
    const parts = link === undefined ? [page, name] : [page, name, fingerprint(link)];
    this.key = PREFIX + JSON.stringify(parts);
  }

  read() {
    try {
      return localStorage.getItem(this.key);
    } catch {
      return null;
    }
  }

  /** Null removes it. False if the browser would not keep it. */
  write(text: string | null) {
    try {
      if (text === null) localStorage.removeItem(this.key);
      else localStorage.setItem(this.key, text);
      return true;
    } catch {
      return text === null;
    }
  }
}
