// A built site's files: where they are, its manifest, and why one could not be had.
import { fresh } from "../boot/fresh.ts";
import { failure, type Manifest, messageOf, outdated } from "../protocol.ts";
import { download, Stalled } from "./download.ts";

const NEEDS_LOCATION =
  'Serve the built folder as it is, and give its URL: <py-agent-chat src="/agent/">, or load({ baseUrl: "/agent/" }).';
const OTHER_RELEASE =
  "If this stays, the agent and the page's py-agent.js are from different versions of py-agent. Build both with the same one.";

/** The URL of py-agent.js, or of the bundle that it is in. In a single-file build, the page's. */
let script: string | undefined;
const sites = new Map<string, Site>();

export function locateScript(url: string | undefined) {
  script = url;
}

const scriptUrl = () => new URL(script ?? location.href);

/** One object for each folder. By default, the folder that the script came from. */
export function siteAt(baseUrl?: string | URL | null): Site {
  const own = new URL(".", scriptUrl()).href;
  const folder = baseUrl ? folderOf(baseUrl) : own;
  const site = sites.get(folder) ?? new Site(folder, folder === own);
  sites.set(folder, site);
  return site;
}

function folderOf(baseUrl: string | URL) {
  const url = URL.parse(baseUrl, document.baseURI);
  if (!url?.pathname.startsWith("/")) throw failure("usage", `${baseUrl} is not a folder's URL.`);
  if (!/(\/|\/py-agent\.js|\.html)$/.test(url.pathname)) url.pathname += "/";
  return new URL(".", url).href;
}

export const isSameVersion = (one: Manifest | undefined, other: Manifest) =>
  JSON.stringify(one) === JSON.stringify(other);

/** One built agent's folder. It lives as long as the page. */
export class Site {
  readonly manifestUrl: string;
  #hasScript: boolean;

  constructor(
    readonly folder: string,
    hasScript: boolean,
  ) {
    this.#hasScript = hasScript;
    this.manifestUrl = this.url("py-agent.json");
  }

  url(path: string) {
    return new URL(path, this.folder).href;
  }

  get isSingleFile() {
    return Boolean(this.#embedded("manifest"));
  }

  /** An asset or a file that a single-file build holds. */
  embeddedFile(name: string): Blob | undefined {
    const base64 = this.#embedded(name);
    return base64 ? new Blob([Uint8Array.fromBase64(base64)]) : undefined;
  }

  /** Always checked with the server, so that a redeploy shows at once. */
  async readManifest(): Promise<Manifest> {
    const manifest: Manifest =
      JSON.parse(this.#embedded("manifest") ?? "null") ??
      (await fetchManifest(this.manifestUrl).catch((error) => {
        throw couldNotDownload(this.manifestUrl, error, this.#whereToLook(error));
      }));
    if (manifest.release !== RELEASE) {
      await refreshScript();
      throw this.#outdated();
    }
    return this.#withId(manifest);
  }

  /** What the host has now, if it can be reached. */
  hostManifest() {
    return fetchManifest(fresh(this.manifestUrl)).catch(() => undefined);
  }

  /** That of the version which an offline site has stored in whole. */
  async storedManifest(): Promise<Manifest | undefined> {
    try {
      return this.#withId(await (await caches.match(this.manifestUrl))?.json());
    } catch {
      return undefined;
    }
  }

  /** Whether a redeploy has taken this file away. */
  async wasRemoved(url: string): Promise<boolean> {
    const files = (await this.hostManifest())?.files;
    const isRemoved = files?.some((path) => this.url(path) === url) === false;
    if (isRemoved) await refreshScript();
    return isRemoved;
  }

  /** The error for a file of the site that could not be had. */
  async downloadFailure(url: string, error: unknown) {
    const isOutdated = !(error instanceof Stalled) && (await this.wasRemoved(url));
    return isOutdated ? this.#outdated() : couldNotDownload(url, error);
  }

  #embedded(name: string) {
    return this.#hasScript ? document.getElementById(`py-agent:${name}`)?.textContent : undefined;
  }

  #withId(manifest: Manifest): Manifest {
    const place = this.isSingleFile ? location.pathname : this.folder;
    return { ...manifest, id: manifest.id || place };
  }

  #outdated() {
    const error = outdated();
    if (!this.#hasScript) error.message += ` ${OTHER_RELEASE}`;
    return error;
  }

  /** If the manifest is missing because this is the wrong folder, the connection is not to blame. */
  #whereToLook(error: unknown) {
    const { pathname, protocol } = scriptUrl();
    // webpack gives the path that the script had on the machine that bundled it.
    const isFromBuild = protocol === "file:" && location.protocol !== "file:";
    const isAbsent = /answered 40[34]|something else/.test(messageOf(error));
    if (!this.#hasScript) return isAbsent ? `No agent is there. ${NEEDS_LOCATION}` : undefined;
    const isBundled = isFromBuild || (isAbsent && !pathname.endsWith("/py-agent.js"));
    return isBundled ? `py-agent.js has been bundled or moved. ${NEEDS_LOCATION}` : undefined;
  }
}

async function fetchManifest(url: string): Promise<Manifest> {
  const parse = async (blob: Blob) => JSON.parse(await blob.text());
  const isRight = (blob: Blob) => parse(blob).then(Boolean, () => false);
  return parse(await download(url, { cache: "no-cache", isRight }));
}

/** So that a reload does not get the same py-agent.js from the HTTP cache. */
export async function refreshScript() {
  await download(scriptUrl().href, { cache: "reload", isRight: () => true }).catch(() => {});
}

function couldNotDownload(url: string, error: unknown, advice?: string) {
  advice ??=
    url.startsWith(location.origin) || error instanceof Stalled
      ? "Check your connection and try again."
      : "Check your connection. A bundle on another origin must be served with CORS headers.";
  return failure("download", `Could not download ${url} (${messageOf(error)}). ${advice}`);
}
