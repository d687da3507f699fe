// What the page and the code that runs a `Local` model hand each other.
import type { DownloadRequest } from "../api.ts";
import type { ModelProgress } from "../events.ts";
import type { Asset } from "../protocol.ts";

/** One request, from py_agent/providers/local/model.py. */
export interface Job {
  name: string;
  /** Where the model's files are if they ship with the site, and where they are otherwise. */
  paths: string[];
  urls: string[];
  contextWindow: number;
  /** JSON in the Chat Completions format. */
  body: string;
}

export type Progress = Pick<ModelProgress, "phase" | "loaded" | "total">;

/** What py_agent/hosts/browser/host.py reads. */
export type Report = { chunk: unknown } | { progress: Progress } | { failure: Failure };

/** The runtime that a job comes from. */
export interface Site {
  /** Each shipped file's parts, by its path from the agent file. */
  models: Record<string, Asset[]>;
  url(path: string): string;
  /** A file that a single-file build holds. */
  embedded(path: string): Blob | undefined;
  asset(role: string, onBytes?: (count: number) => void, signal?: AbortSignal): Promise<Blob>;
  /** For a file of the site that could not be downloaded, which a redeploy may have removed. */
  throwIfRemoved(url: string): Promise<void>;
  /** How much of an asset has yet to be downloaded. */
  missingBytes(role: string): Promise<number>;
  confirm(request: DownloadRequest): Promise<boolean>;
}

/** A job while it runs. */
export interface Task {
  site: Site;
  job: Job;
  onProgress(progress: Progress): void;
  signal: AbortSignal;
}

/** Becomes a `ProviderError` of this kind. Python explains a `cause`, from diagnose.ts. */
export class Failure {
  constructor(
    readonly kind: string,
    readonly message: string,
    readonly cause?: string,
    readonly url?: string,
  ) {}
}

export const megabytes = (bytes: number) => `${Math.ceil(bytes / 1e6).toLocaleString("en")} MB`;
