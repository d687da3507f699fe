// Gets a model's files and the engine's: from the page, from storage, or, with consent, by download.
import { holdsAsset } from "../boot/checksum.ts";
import type { Asset } from "../protocol.ts";
import { Queue } from "../queue.ts";
import { describe, download } from "./download.ts";
import { Failure, type Job, type Progress, type Site, type Task } from "./job.ts";
import { noRoomFor, Pieces, type Plan, type RemoteFile } from "./pieces.ts";

/** One model's files. It lives until the model is removed, or the tab closes. */
export class ModelFiles {
  #pieces: Pieces;
  /** A retry after a cut does not ask again. */
  #isAllowed = false;
  /** One request downloads at a time, and all that wait see its progress. */
  #queue = new Queue();
  #watchers = new Set<(progress: Progress) => void>();

  /** `roles` are the engine's assets, which are downloaded with the model. */
  constructor(
    id: string,
    private roles: string[],
  ) {
    this.#pieces = new Pieces(id);
  }

  /** The GGUF files, once they and the engine need no more downloading. */
  async get(task: Task): Promise<Blob[]> {
    const { site, job, onProgress, signal } = task;
    const embedded = embeddedFiles(site, job);
    if (embedded) return embedded;
    this.#watchers.add(onProgress);
    try {
      const plan = await this.#queue.inTurn(() => this.#plan(task));
      const missing = await this.#missingBytes(plan);
      if (missing) {
        await requireRoom(plan, missing);
        await this.#ask(task, plan, missing + (await this.#engineBytes(site)));
      }
      return await this.#queue.inTurn(() => this.#complete(task, plan));
    } catch (error) {
      if (signal.aborted || (error as Failure).kind === "storage") this.#isAllowed = false;
      throw error;
    } finally {
      this.#watchers.delete(onProgress);
    }
  }

  /** For files that turned out to be damaged. */
  discard() {
    this.#isAllowed = false;
    return this.#pieces.clear();
  }

  /** A model from another host that is here in whole needs no request, so it works offline. */
  async #plan({ site, job, signal }: Task): Promise<Plan> {
    let files: RemoteFile[][];
    if (isShipped(site, job)) {
      files = shippedParts(site, job).map((parts) =>
        parts.map(({ path, size }) => ({ url: site.url(path), size, version: "" })),
      );
    } else if (job.urls.length) {
      const last = await this.#pieces.plan();
      if (last && !(await this.#missingBytes(last))) return last;
      files = await Promise.all(job.urls.map(async (url) => [await describe(url, signal)]));
    } else {
      const advice = "The build ships a model only if the agent file has its path as one string.";
      throw new Failure("not_found", `This site does not have ${job.paths[0]}. ${advice}`);
    }
    const plan = { name: job.name, size: sizeOf(files.flat()), files };
    await this.#pieces.follow(plan);
    return plan;
  }

  async #complete(task: Task, plan: Plan) {
    const { site, signal } = task;
    signal.throwIfAborted();
    // The model may have been removed while the visitor was being asked.
    await this.#pieces.follow(plan);
    const engineBytes = await this.#engineBytes(site);
    const total = plan.size + engineBytes;
    const report = (loaded: number) => {
      for (const watcher of this.#watchers) {
        watcher({ phase: "download", loaded: Math.min(loaded, total), total });
      }
    };

    let loaded = plan.size - (await this.#missingBytes(plan));
    if (loaded < total) report(loaded);
    const count = (bytes: number) => {
      loaded += bytes;
      report(loaded);
    };
    for (const role of this.roles) {
      if (await site.missingBytes(role)) await site.asset(role, count, signal);
    }
    loaded = engineBytes;
    for (const file of plan.files.flat()) {
      await this.#download(task, plan, file, (bytes) => report(loaded + bytes));
      loaded += file.size;
    }
    const files = await this.#stored(plan);
    // A browser that is short of space may take back what it has just stored.
    if (sizeOf(files) < plan.size) throw noRoomFor(plan);
    return files;
  }

  async #download(task: Task, plan: Plan, file: RemoteFile, onLoaded: (bytes: number) => void) {
    const { site, signal } = task;
    if ((await this.#pieces.of(file)).size === file.size) return;
    const part = Object.values(site.models)
      .flat()
      .find(({ path }) => site.url(path) === file.url);
    try {
      await download(this.#pieces, plan, file, onLoaded, signal);
      if (part) await this.#check(file, part);
    } catch (error) {
      if (part && !signal.aborted) await site.throwIfRemoved(file.url);
      throw error;
    }
  }

  /** Wrong weights would load without complaint, and be kept for good. */
  async #check(file: RemoteFile, part: Asset) {
    const stored = await this.#pieces.of(file);
    if (stored.size < file.size || (await holdsAsset(stored, part))) return;
    await this.#pieces.clear();
    throw new Failure("network", `${file.url} is not the file that was expected.`);
  }

  async #missingBytes(plan: Plan) {
    return plan.size - sizeOf(await this.#stored(plan));
  }

  async #engineBytes(site: Site) {
    return sum(await Promise.all(this.roles.map((role) => site.missingBytes(role))));
  }

  async #ask({ site, signal }: Task, plan: Plan, size: number) {
    const { host } = new URL(plan.files[0]?.[0]?.url ?? "");
    const aborted = new Promise<boolean>((resolve) => {
      signal.addEventListener("abort", () => resolve(false));
    });
    signal.throwIfAborted();
    this.#isAllowed ||= await Promise.race([
      site.confirm({ name: plan.name, host, size }),
      aborted,
    ]);
    if (!this.#isAllowed) throw new Failure("declined", `${plan.name} was not downloaded.`);
  }

  #stored({ files }: Plan) {
    const joined = async (parts: RemoteFile[]) =>
      new Blob(await Promise.all(parts.map((part) => this.#pieces.of(part))));
    return Promise.all(files.map(joined));
  }
}

/** The same for each agent on this origin that uses the model, and from one deploy to the next. */
export function idOf(site: Site, job: Job) {
  return isShipped(site, job) ? `${site.url(".")}${job.paths[0]}` : (job.urls[0] ?? "");
}

const isShipped = (site: Site, { paths }: Job) => Object.hasOwn(site.models, paths[0] ?? "");

const shippedParts = (site: Site, { paths }: Job) => paths.map((path) => site.models[path] ?? []);

function embeddedFiles(site: Site, job: Job) {
  if (!isShipped(site, job)) return undefined;
  const files = shippedParts(site, job).map((parts) =>
    parts.map(({ path }) => site.embedded(path)),
  );
  return files[0]?.[0] && files.map((parts) => new Blob(parts as Blob[]));
}

async function requireRoom(plan: Plan, bytes: number) {
  const estimate = await navigator.storage?.estimate().catch(() => undefined);
  const { quota = Number.POSITIVE_INFINITY, usage = 0 } = estimate ?? {};
  if (usage + bytes > quota) throw noRoomFor(plan);
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

const sizeOf = (files: { size: number }[]) => sum(files.map(({ size }) => size));
