// Keeps the files of prompts that wait for Python in IndexedDB, so that a reload does not lose them.
import { type IDBPDatabase, openDB } from "idb";
import { AppStorage, storageName, type User } from "../../client/storage.ts";

/** A conversation would refuse a larger file, so it is not worth copying. */
const MAX_BYTES = 50 * 2 ** 20;
const DAY_MS = 86_400_000;
/** The name, in local storage, of the time at which files were last saved. */
const SAVED_AT = "shelved";

/** One element's record in the database of its site and user, for as long as its page lasts. */
export class UnsentFiles {
  readonly key = Math.random();
  #isEmpty = true;
  #folder: () => string;
  #user: User;

  constructor(folder: () => string, user: User) {
    this.#folder = folder;
    this.#user = user;
  }

  /** Replaces what the record held. */
  save(files: File[]) {
    const kept = files.filter(({ size }) => size <= MAX_BYTES);
    if (kept.length) {
      this.#storage.set("localStorage", SAVED_AT, String(Date.now()));
      this.#withDatabase((database) => database.put("files", kept, this.key));
    } else if (!this.#isEmpty) {
      this.#withDatabase((database) => database.delete("files", this.key));
    }
    this.#isEmpty = !kept.length;
  }

  /** Reads and deletes the record of an earlier page. */
  async take(key: number): Promise<File[]> {
    const files = await this.#withDatabase((database) => database.get("files", key));
    this.#withDatabase((database) => database.delete("files", key));
    return files ?? [];
  }

  /** Deletes what closed tabs left behind. */
  deleteExpired() {
    const savedAt = this.#storage.get("localStorage", SAVED_AT);
    if (!savedAt || Date.now() - Number(savedAt) < DAY_MS) return;
    this.#storage.set("localStorage", SAVED_AT, null);
    this.#withDatabase((database) => database.clear("files"));
  }

  get #storage() {
    return new AppStorage(this.#folder(), this.#user);
  }

  /** Resolves to undefined where storage is full or unavailable. */
  async #withDatabase<T>(work: (database: IDBPDatabase) => Promise<T>) {
    if (this.#user === "") return undefined;
    try {
      const database = await openDB(storageName("py-agent-unsent", this.#folder(), this.#user), 1, {
        upgrade: (created) => created.createObjectStore("files"),
      });
      return await work(database).finally(() => database.close());
    } catch {
      return undefined;
    }
  }
}
