// Runs the Markdown worker, which all the chats on a page share.
import source from "worker:../../markdown/main.ts";
import type { Answer, ExtraName, Parsed, Source } from "../../markdown/protocol.ts";
import { Queue } from "../../queue.ts";

/** A text that takes longer is given up on, so that the others can be parsed. */
const TIMEOUT_MS = 10_000;
/** The worker ends after this long with nothing to do, which frees its memory. */
const IDLE_MS = 60_000;

type ExtraImporters = Record<ExtraName, () => Promise<{ default: string }>>;

export class Parser {
  #worker?: Worker;
  #idle?: ReturnType<typeof setTimeout>;
  #queue = new Queue();
  #downloads = new Map<ExtraName, Promise<void>>();
  /** The scripts of the extras that have come, and how many of them the worker has. */
  #extras: string[] = [];
  #extrasInWorker = 0;

  /** The importers come from py-agent.js. Code shared with it would be a third script to wait for. */
  constructor(private importers: ExtraImporters) {}

  parse(source: Source): Promise<Parsed> {
    return this.#queue.inTurn(() => this.#ask(source));
  }

  /** Resolves once texts are parsed with this extra. After a failure, the next call tries again. */
  add(name: ExtraName) {
    let download = this.#downloads.get(name);
    if (!download) {
      download = this.importers[name]().then((module) => void this.#extras.push(module.default));
      download.catch(() => this.#downloads.delete(name));
      this.#downloads.set(name, download);
    }
    return download;
  }

  async #ask(source: Source) {
    clearTimeout(this.#idle);
    // A CSP does not let a worker load a script from a blob, so it starts again with the new one.
    if (this.#extrasInWorker < this.#extras.length) this.#end();
    const worker = this.#worker ?? this.#start();
    let timeout: ReturnType<typeof setTimeout> | undefined;
    const answer = await new Promise<Answer>((resolve) => {
      const fail = (error: string) => {
        this.#end();
        resolve({ error });
      };
      timeout = setTimeout(fail, TIMEOUT_MS, "The Markdown took too long to parse.");
      worker.onerror = () => fail("The Markdown worker failed.");
      worker.onmessage = ({ data }) => resolve(data);
      worker.postMessage(source);
    });
    clearTimeout(timeout);
    this.#idle = setTimeout(() => this.#end(), IDLE_MS);
    if ("error" in answer) throw new Error(answer.error);
    return answer;
  }

  #start() {
    const script = new Blob([...this.#extras, source], { type: "text/javascript" });
    this.#extrasInWorker = this.#extras.length;
    const url = URL.createObjectURL(script);
    this.#worker = new Worker(url, { name: "py-agent-markdown" });
    this.#worker.addEventListener("message", () => URL.revokeObjectURL(url), { once: true });
    return this.#worker;
  }

  #end() {
    this.#worker?.terminate();
    this.#worker = undefined;
  }
}
