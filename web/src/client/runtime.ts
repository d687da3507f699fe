// The object that `load()` resolves to. It is downloaded beside Python, with its conversations and
// runs. This script has its own copy of all that it imports, so none of that may hold shared state.
import type {
  ConversationOptions,
  PageTool,
  PyAgentError,
  Runtime,
  TransferOptions,
} from "../api.ts";
import { failure } from "../protocol.ts";
import { askToKeepData, type OnClose, RemoteConversation } from "./conversation.ts";
import { Link } from "./link.ts";
import { hasLocks, NO_LOCKS } from "./locks.ts";
import type { Session } from "./session.ts";
import { listStoredModels } from "./stored-models.ts";
import { StreamingReply } from "./streaming-reply.ts";

const NO_USER = "user is empty, so the app does not know yet whose data this would be.";

export class RemoteRuntime implements Runtime {
  #session: Session;
  #open = new Map<string, Promise<RemoteConversation>>();
  /** Each resolves when its conversation has closed and let go of its lock. */
  #closing = new Map<string, Promise<void>>();

  constructor(
    session: Session,
    readonly agents: string[],
  ) {
    this.#session = session;
  }

  get tools() {
    return this.#session.tools;
  }

  set tools(tools: PageTool[]) {
    this.#session.tools = tools;
  }

  async conversation({ id, context, wait = false }: ConversationOptions = {}) {
    if (id === undefined) return this.#connect(undefined, context, () => {});
    if (typeof id !== "string" || !id) throw failure("usage", "id must be a string, not empty.");
    for (;;) {
      // Waiting is not part of opening, which other callers share and may have no patience for.
      if (wait && !this.#open.has(id)) (await this.#lock(id, wait))?.();
      try {
        return await this.#share(id, context);
      } catch (error) {
        if (!wait || (error as PyAgentError).kind !== "locked") throw error;
      }
    }
  }

  async conversations() {
    return this.#session.awaitsUser ? [] : this.#session.call("list_stored", []);
  }

  async deleteConversation(id: string) {
    this.#requireUser();
    const conversation = await this.#open.get(id)?.catch(() => undefined);
    // Closing would give the lock to a tab that is waiting for it.
    let release = [...this.#session.links].find((link) => link.id === id)?.takeLock();
    try {
      await conversation?.close();
      await this.#closing.get(id);
      release ??= await this.#lock(id, false);
      new StreamingReply(this.#session.storage, id).erase();
      await this.#session.call("delete_stored", [id]);
    } finally {
      release?.();
    }
  }

  async deleteData() {
    this.#requireUser();
    await this.#session.deleteData();
  }

  async importConversation(json: string | Blob, options: TransferOptions = {}) {
    this.#requireUser();
    if (!hasLocks() && !this.#session.isIsolated) throw failure("store", NO_LOCKS);
    if (typeof json !== "string" && !(json instanceof Blob)) {
      throw failure("usage", "An export is a string or a Blob.");
    }
    const id = await this.#session.withProgress(options, (listener) =>
      this.#session.call("import_stored", [listener], [new File([json], "")]),
    );
    if (!this.#session.isIsolated) askToKeepData();
    return id;
  }

  storedModels() {
    return listStoredModels();
  }

  removeModel(id: string) {
    return this.#session.removeModel(id);
  }

  async signIns() {
    return (await (await this.#session.engine()).signIns())?.list() ?? [];
  }

  async signOut(server: string) {
    (await (await this.#session.engine()).signIns())?.signOut(server);
  }

  close() {
    this.#session.close();
  }

  #requireUser() {
    if (this.#session.awaitsUser) throw failure("usage", NO_USER);
  }

  #lock(id: string, wait: boolean | AbortSignal) {
    return this.#session.visit.during((left) => this.#session.lock(id, wait, left));
  }

  #share(id: string, context: unknown) {
    let opening = this.#open.get(id);
    if (!opening) {
      opening = this.#openStored(id, context);
      this.#open.set(id, opening);
      opening.catch(() => this.#open.delete(id));
    }
    return opening;
  }

  async #openStored(id: string, context: unknown) {
    await this.#closing.get(id);
    return this.#connect(id, context, (closing) => {
      this.#open.delete(id);
      const closed = closing.catch(() => {});
      this.#closing.set(id, closed);
      closed.then(() => this.#closing.delete(id));
    });
  }

  async #connect(id: string | undefined, context: unknown, onClose: OnClose) {
    const link = new Link(this.#session, id, context);
    try {
      await link.open();
    } catch (error) {
      await link.close();
      throw error;
    }
    return new RemoteConversation(this.#session, link, onClose);
  }
}
