// Downloads a file of the site, getting past a wrong answer in the HTTP cache and ending a stall.
import { makeBlob } from "../bytes.ts";

const STALL_MS = 30_000;

/** A request may be queued behind the others, so bytes for any of them restart every timer. */
const timers = new Map<() => void, ReturnType<typeof setTimeout>>();

function restartTimers() {
  for (const [expire, timer] of timers) {
    clearTimeout(timer);
    timers.set(expire, setTimeout(expire, STALL_MS));
  }
}

export class Stalled extends Error {}

/** Rejects with `Stalled`, and aborts the signal, if nothing arrives for too long. */
export async function unlessStalled<T>(work: (stalled: AbortSignal) => Promise<T>): Promise<T> {
  const [stall, expired] = [new AbortController(), Promise.withResolvers<never>()];
  const expire = () => {
    expired.reject(new Stalled(`nothing arrived for ${STALL_MS / 1000} s`));
    stall.abort();
  };
  timers.set(expire, setTimeout(expire, STALL_MS));
  try {
    return await Promise.race([expired.promise, work(stall.signal)]);
  } finally {
    clearTimeout(timers.get(expire));
    timers.delete(expire);
  }
}

interface Options {
  /** Whether this is the file. Some hosts answer for a missing one with their home page. */
  isRight(blob: Blob): boolean | Promise<boolean>;
  cache?: RequestCache;
  signal?: AbortSignal;
  /** A negative count takes back the bytes of a failed attempt. */
  onBytes?(count: number): void;
}

export async function download(url: string, options: Options): Promise<Blob> {
  try {
    return await unlessStalled((stalled) => attempt(url, options, stalled));
  } catch (error) {
    if (error instanceof Stalled || options.signal?.aborted || options.cache === "reload") {
      throw error;
    }
    // This also replaces what the browser has cached, which may be marked as immutable.
    return download(url, { ...options, cache: "reload" });
  }
}

async function attempt(url: string, options: Options, stalled: AbortSignal) {
  const { isRight, cache, signal = stalled, onBytes } = options;
  const response = await fetch(url, { cache, signal: AbortSignal.any([signal, stalled]) });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let received = 0;
  try {
    const reader = (response.body as ReadableStream<Uint8Array<ArrayBuffer>>).getReader();
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      restartTimers();
      chunks.push(read.value);
      received += read.value.length;
      onBytes?.(read.value.length);
    }
    const blob = makeBlob(chunks, "");
    if (await isRight(blob)) return blob;
    throw new Error("the server sent something else");
  } catch (error) {
    if (received) onBytes?.(-received);
    throw error;
  }
}
