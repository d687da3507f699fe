// One loaded model: llama.cpp, through wllama, in a worker of its own.
import { Wllama, WllamaError } from "@wllama/wllama";
import { inflate } from "../boot/pack.ts";
import { messageOf } from "../protocol.ts";
import { Failure, type Job, megabytes, type Report, type Task } from "./job.ts";

/** Loading reads the model all the time, so one that reads nothing for this long has hung. */
const STALL_MS = 120_000;
/** The engine reports progress, and sees an abort, only between two batches of a prompt. */
const BATCH_TOKENS = { cpu: 32, gpu: 512 };
const OUT_OF_MEMORY = /bad_alloc|allocate|allocation failed|(out of|insufficient) memory|\bOOM\b/i;
const BAD_MODEL = /(?:error loading model: |(?=chat template parsing error))(.*[^\s:.])/;
const TOO_LONG = /\((\d+) tokens\) exceeds the available context size \((\d+) tokens\)/;

// Runs first in the engine's worker. The wasm arrives as a message, and answers the worker's one
// fetch, because a page's CSP seldom lets a worker fetch a blob.
const PRELUDE = `{
  const wasm = new Promise((resolve) => addEventListener("message", (event) => {
    event.stopImmediatePropagation();
    resolve(event.data);
  }, { once: true }));
  self.fetch = async () => new Response(await wasm, { headers: { "content-type": "application/wasm" } });
  addEventListener("unhandledrejection", (event) => reportError(event.reason));
}`;

export class Engine extends Wllama {
  /** The assets that it needs here. Safari lacks JSPI, and needs the slower build. */
  readonly roles: string[];
  #wasm?: Blob;
  /** What llama.cpp has logged of the current step's failure. */
  #errors: string[];
  #broken = Promise.withResolvers<never>();

  constructor(private job: Job) {
    const errors: string[] = [];
    const note = (line: unknown) => {
      if (typeof line === "string" && !line.startsWith("Stack trace")) errors.push(line);
    };
    const logger = {
      debug() {},
      warn() {},
      log: (line: unknown) => String(line).startsWith("Error: ") && note(line),
      error: note,
    };
    // wllama's own storage is not used, and making it throws where there is no OPFS.
    super({ default: "unused:" }, { logger, cacheManager: {} as never, modelManager: {} as never });
    this.#errors = errors;
    this.#broken.promise.catch(() => {});
    this.setCompat({ wasm: "unused:", worker: "" });
    const { compat } = this.getWorkerResources();
    this.roles = compat ? ["wllama-compat", "wllama-compat-script"] : ["wllama"];
  }

  /** scripts/bundle.mjs has wllama start its worker with this `createWorker`. */
  override getWorkerResources() {
    return { ...super.getWorkerResources(), createWorker: this.#createWorker.bind(this) };
  }

  async load({ site, onProgress, signal }: Task, files: Blob[]) {
    const total = files.reduce((sum, { size }) => sum + size, 0);
    let loaded = 0;
    let timer: number | undefined;
    const count = (bytes: number) => {
      loaded += bytes;
      onProgress({ phase: "load", loaded: Math.min(loaded, total - 1), total });
      clearTimeout(timer);
      const stalled = new Failure("timeout", `Loading ${this.job.name} made no progress.`);
      timer = setTimeout(() => this.#broken.reject(stalled), STALL_MS);
    };
    const abort = () => this.#broken.reject(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    try {
      count(0);
      const assets = this.roles.map(async (role) => inflate(await site.asset(role)));
      const [wasm, script] = await Promise.all(assets);
      this.#wasm = wasm;
      if (script) this.setCompat({ wasm: "unused:", worker: { code: await script.text() } });
      const settings = { n_ctx: this.job.contextWindow, warmup: false, ...(await hardware()) };
      const counted = files.map((file) => new CountedBlob(file, count));
      await Promise.race([this.loadModel(counted, settings), this.#broken.promise]);
      if (!this.getLoadedContextInfo().n_ctx) throw new Error(this.#errors[0] ?? "it did not load");
      onProgress({ phase: "load", loaded: total, total });
    } catch (error) {
      await this.exit();
      throw signal.aborted ? error : this.#loadFailure(error, total);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }

  async chat(body: string, report: (report: Report) => void, signal: AbortSignal) {
    this.#errors.length = 0;
    const onData = (chunk: { prompt_progress?: { processed: number; total: number } }) => {
      if (!chunk.prompt_progress) return report({ chunk });
      const { processed: loaded, total } = chunk.prompt_progress;
      report({ progress: { phase: "prompt", loaded, total } });
    };
    const options = { ...JSON.parse(body), stream: true, onData, abortSignal: signal };
    try {
      await Promise.race([this.createChatCompletion(options), this.#broken.promise]);
    } catch (error) {
      if (signal.aborted && (error as Error).name === "AbortError") throw error;
      // Any other error came from inside the wasm, whose state can no longer be trusted.
      if (!(error instanceof WllamaError)) await this.exit();
      throw this.#chatFailure(error);
    }
  }

  /** A classic worker, since Chromium starts no other kind on file://. */
  #createWorker(code: string) {
    const url = URL.createObjectURL(new Blob([PRELUDE, code], { type: "text/javascript" }));
    const worker = new Worker(url, { name: "py-agent model" });
    URL.revokeObjectURL(url);
    worker.addEventListener("error", ({ message }) => {
      this.#broken.reject(new Error(message ?? "the browser refused its worker"));
    });
    worker.postMessage(this.#wasm);
    this.#wasm = undefined;
    return worker;
  }

  #loadFailure(error: unknown, size: number) {
    if (error instanceof Failure) return error;
    const { name } = this.job;
    if (this.#ranOutOfMemory(error)) return this.#noMemory(` (${megabytes(size)})`);
    const [, reason] = this.#errors.join("\n").match(BAD_MODEL) ?? [];
    if (reason) return new Failure("invalid_model", `${name} cannot be loaded: ${reason}.`);
    return new Failure("unsupported", `This browser could not run ${name}: ${messageOf(error)}`);
  }

  #chatFailure(error: unknown) {
    const { name } = this.job;
    const [, length, window] = messageOf(error).match(TOO_LONG) ?? [];
    if (length) {
      const message = `The prompt has ${length} tokens, and the window of ${name} holds ${window}.`;
      return new Failure("context_overflow", message);
    }
    if (error instanceof WllamaError) return new Failure("server", `${name}: ${error.message}`);
    if (this.#ranOutOfMemory(error)) return this.#noMemory();
    const reason = this.#errors.join(" ").slice(0, 600);
    if (reason) return new Failure("invalid_request", `${name} refused the request: ${reason}`);
    return new Failure("server", `${name} crashed: ${messageOf(error)}`);
  }

  #ranOutOfMemory(error: unknown) {
    return [messageOf(error), ...this.#errors].some((line) => OUT_OF_MEMORY.test(line));
  }

  #noMemory(size = "") {
    const { name, contextWindow } = this.job;
    const needed = `${name}${size} with a window of ${contextWindow.toLocaleString("en")} tokens`;
    const advice = "Close other tabs, or use a smaller model or context_window.";
    return new Failure("memory", `There is too little memory for ${needed}. ${advice}`);
  }
}

/** A software adapter, which a browser may offer in place of a GPU, is slower than the CPU. */
async function hardware() {
  const adapter = await navigator.gpu?.requestAdapter().catch(() => null);
  if (adapter && !adapter.info.isFallbackAdapter) return { n_batch: BATCH_TOKENS.gpu };
  return { n_batch: BATCH_TOKENS.cpu, n_gpu_layers: 0 };
}

/** wllama reports no progress while it loads, but it reads the file by slices as it goes. */
class CountedBlob extends Blob {
  constructor(
    blob: Blob,
    private count: (bytes: number) => void,
  ) {
    super([blob]);
  }

  override slice(start?: number, end?: number) {
    const slice = super.slice(start, end);
    this.count(slice.size);
    return slice;
  }
}
