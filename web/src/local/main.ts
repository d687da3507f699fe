// The tab's `Local` model: one is loaded at a time, and it answers one request at a time.
import { messageOf } from "../protocol.ts";
import { Queue } from "../queue.ts";
import { Engine } from "./engine.ts";
import { idOf, ModelFiles } from "./files.ts";
import { Failure, type Job, type Progress, type Report, type Site, type Task } from "./job.ts";

const PROGRESS_MS = 100;

const files = new Map<string, ModelFiles>();
/** The runtimes that have used a model. It is unloaded when the last has closed. */
const users = new Set<Site>();
let loaded: { id: string; contextWindow: number; engine: Engine } | undefined;
const queue = new Queue();

/** Never rejects: a failure is the last report. */
export async function run(
  site: Site,
  job: Job,
  send: (report: Report) => void,
  signal: AbortSignal,
) {
  const { report, onProgress } = throttled(send);
  const task = { site, job, onProgress, signal };
  const getFiles = () => filesOf(site, job).get(task);
  try {
    signal.throwIfAborted();
    users.add(site);
    // Asking and downloading take long, and must not hold up requests that need neither.
    const blobs = loadedFor(site, job) ? undefined : await getFiles();
    await queue.inTurn(async () => {
      signal.throwIfAborted();
      // Another model may have taken its place while this request waited.
      const engine = loadedFor(site, job) ?? (await load(task, blobs ?? (await getFiles())));
      await engine.chat(job.body, report, signal);
    });
  } catch (error) {
    report({ failure: asFailure(error) });
  }
}

/** Before a model's files are removed. */
export function forget(id: string) {
  return queue.inTurn(async () => {
    files.delete(id);
    if (loaded?.id === id) await unload();
  });
}

export function release(site: Site) {
  users.delete(site);
  return queue.inTurn(async () => {
    if (!users.size) await unload();
  });
}

function filesOf(site: Site, job: Job) {
  const id = idOf(site, job);
  const model = files.get(id) ?? new ModelFiles(id, new Engine(job).roles);
  files.set(id, model);
  return model;
}

function loadedFor(site: Site, job: Job) {
  const isSame = loaded?.id === idOf(site, job) && loaded.contextWindow === job.contextWindow;
  return isSame && loaded?.engine.isModelLoaded() ? loaded.engine : undefined;
}

async function load(task: Task, blobs: Blob[]) {
  const { site, job } = task;
  await unload();
  const engine = new Engine(job);
  try {
    await engine.load(task, blobs);
  } catch (error) {
    if (error instanceof Failure && error.kind === "invalid_model") {
      await filesOf(site, job).discard();
    }
    throw error;
  }
  loaded = { id: idOf(site, job), contextWindow: job.contextWindow, engine };
  return engine;
}

async function unload() {
  await loaded?.engine.exit();
  loaded = undefined;
}

/** Holds back progress that comes too soon. The first and last of each phase go at once. */
function throttled(send: (report: Report) => void) {
  let last = { phase: "", time: 0 };
  let timer: ReturnType<typeof setTimeout> | undefined;
  const report = (next: Report) => {
    clearTimeout(timer);
    send(next);
  };
  const onProgress = (progress: Progress) => {
    const { phase, loaded, total } = progress;
    const reportNow = () => {
      last = { phase, time: performance.now() };
      report({ progress });
    };
    const wait = last.time + PROGRESS_MS - performance.now();
    if (phase !== last.phase || loaded >= total || wait <= 0) return reportNow();
    clearTimeout(timer);
    timer = setTimeout(reportNow, wait);
  };
  return { report, onProgress };
}

function asFailure(error: unknown) {
  if (error instanceof Failure) return error;
  const isDownload = (error as { kind?: string } | undefined)?.kind === "download";
  return new Failure(isDownload ? "network" : "server", messageOf(error));
}
