// Conversations' logs and blobs in IndexedDB, for py_agent/hosts/browser/store.py.
import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB } from "idb";
import { free } from "../bytes.ts";
import { lockName } from "../client/locks.ts";
import { storageName, type User } from "../client/storage.ts";
import type { LogStore } from "../methods.ts";

const VERSION = 2;
const NAMES = ["lines", "conversations", "blobs"] as const;
const CHANGED_ELSEWHERE = "ChangedElsewhere";

interface Layout extends DBSchema {
  lines: { key: [id: string, position: number]; value: string };
  conversations: {
    key: string;
    value: { id: string; title: string; updated: number; length: number };
  };
  /** Not `Blob`s, which WebKit refuses to store in a private window. */
  blobs: { key: [id: string, hash: string, offset: number]; value: Uint8Array<ArrayBuffer> };
}

type Transaction<Mode extends IDBTransactionMode> = IDBPTransaction<Layout, typeof NAMES, Mode>;

/** Every key that starts like this. An array sorts after any string or number. */
const under = (...start: string[]) => IDBKeyRange.bound(start, [...start, []]);

let lastChange = 0;

/** In seconds, and never the same twice, though a browser's clock may tick only each millisecond. */
function timeOfChange() {
  lastChange = Math.max((performance.timeOrigin + performance.now()) / 1000, lastChange + 1e-6);
  return lastChange;
}

const lengthOf = async (change: Transaction<"readwrite">, id: string) =>
  (await change.objectStore("conversations").get(id))?.length ?? 0;

async function prune(change: Transaction<"readwrite">, id: string, keep: readonly string[]) {
  const [blobs, kept] = [change.objectStore("blobs"), new Set(keep)];
  // One that is called HASH.NAME stays for as long as HASH does.
  const keys = await blobs.getAllKeys(under(id));
  const unused = keys.filter(([, hash]) => !kept.has(hash.split(".")[0] as string));
  await Promise.all(unused.map((key) => blobs.delete(key)));
}

/**
 * Deletes the pieces of first attachments whose tab closed before their conversation was stored.
 * Any tab that is still storing one holds that conversation's lock.
 */
async function sweep(database: Database, app: string, user: User) {
  if (!(await indexedDB.databases()).some(({ name }) => name === database.name)) return;
  const unlisted = await database.read(async (look) => {
    const listed = new Set(await look.objectStore("conversations").getAllKeys());
    const ids: string[] = [];
    let cursor = await look.objectStore("blobs").openKeyCursor();
    for (; cursor; cursor = await cursor.continue([cursor.key[0], []] as never)) {
      if (!listed.has(cursor.key[0])) ids.push(cursor.key[0]);
    }
    return ids;
  });
  for (const id of unlisted) {
    await navigator.locks.request(lockName(app, user, id), { ifAvailable: true }, async (lock) => {
      if (!lock) return;
      await database.change(async (change) => {
        if (!(await lengthOf(change, id))) await prune(change, id, []);
      });
    });
  }
}

export function openStore(app: string, user: User): LogStore {
  const database = new Database(storageName("py-agent", app, user));
  // The next visit tries again. While the user is not known, nothing stored is opened.
  if (user !== "") sweep(database, app, user).catch(() => {});
  return {
    load: (id) => database.read((look) => look.objectStore("lines").getAll(under(id))),

    // The check goes out with the changes, and undoes them if it fails, which saves a round trip.
    write: (id, length, lines, title, keep) =>
      database
        .change(async (change) => {
          const start = keep ? 0 : length;
          const [stored, end] = [change.objectStore("lines"), start + lines.length];
          const updated = timeOfChange();
          await Promise.all([
            lengthOf(change, id).then((found) => {
              if (found === length) return;
              change.abort();
              throw new DOMException("", CHANGED_ELSEWHERE);
            }),
            end < length && stored.delete(IDBKeyRange.bound([id, end], [id, length])),
            ...lines.map((line, at) => stored.put(line, [id, start + at])),
            change.objectStore("conversations").put({ id, title, updated, length: end }),
          ]);
          if (keep) await prune(change, id, keep);
          return true;
        })
        .catch((error) => (error.name === CHANGED_ELSEWHERE ? false : Promise.reject(error))),

    // A plugin's shared data is a line with no conversation, so no list has it.
    swap: (id, old, line) =>
      database.change(async (change) => {
        const lines = change.objectStore("lines");
        if ((await lines.get([id, 0])) !== old) return false;
        await lines.put(line, [id, 0]);
        return true;
      }),

    list: () =>
      database.read(async (look) => {
        const all = await look.objectStore("conversations").getAll();
        return JSON.stringify(all.sort((a, b) => b.updated - a.updated));
      }),

    delete: (id) =>
      database.change(async (change) => {
        await Promise.all([
          change.objectStore("lines").delete(under(id)),
          change.objectStore("blobs").delete(under(id)),
          change.objectStore("conversations").delete(id),
        ]);
      }),

    put_piece: (id, hash, offset, piece) =>
      database.change(async (change) => {
        await change.objectStore("blobs").put(piece, [id, hash, offset]);
        free(piece);
      }),

    get_piece: (id, hash, offset) =>
      database.read((look) => look.objectStore("blobs").get([id, hash, offset])),

    blob_size: (id, hash) =>
      database.read(async (look) => {
        const last = await look.objectStore("blobs").openCursor(under(id, hash), "prev");
        return last ? last.key[2] + last.value.length : undefined;
      }),

    prune: (id, length, keep) =>
      database.change(async (change) => {
        if ((await lengthOf(change, id)) === length) await prune(change, id, keep);
      }),
  };
}

/** Pyodide cannot raise a DOMException that has no stack, so Python would wait for ever. */
function plainly(error: Error): never {
  throw Object.assign(new Error(error?.message), { name: error?.name });
}

/** One connection, which is made again if the browser or a newer page closes it. */
class Database {
  private opened?: Promise<IDBPDatabase<Layout>>;

  constructor(readonly name: string) {}

  read<T>(work: (look: Transaction<"readonly">) => Promise<T>) {
    return this.transact("readonly", work).catch(plainly);
  }

  change<T>(work: (change: Transaction<"readwrite">) => Promise<T>) {
    return this.transact("readwrite", work).catch(plainly);
  }

  private async transact<Mode extends IDBTransactionMode, T>(
    mode: Mode,
    work: (transaction: Transaction<Mode>) => Promise<T>,
  ) {
    const transaction = (await this.open()).transaction(NAMES, mode);
    return (await Promise.all([work(transaction), transaction.done]))[0];
  }

  private async open() {
    const forget = () => {
      this.opened?.then((database) => database.close()).catch(() => {});
      this.opened = undefined;
    };
    this.opened ??= openDB<Layout>(this.name, VERSION, {
      upgrade(database, oldVersion) {
        if (oldVersion < 1) {
          database.createObjectStore("lines");
          database.createObjectStore("conversations", { keyPath: "id" });
        }
        database.createObjectStore("blobs");
      },
      blocking: forget,
      terminated: forget,
    });
    return this.opened.catch((error) => {
      forget();
      throw error;
    });
  }
}
