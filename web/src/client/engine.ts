// The page's side of the agent worker: starts it, serves it, and ends it.
import type { LoadOptions } from "../api.ts";
import { inflate } from "../boot/pack.ts";
import type { Channel } from "../channel.ts";
import type { AgentEvent } from "../events.ts";
import type { ConversationMethods, RuntimeMethods } from "../methods.ts";
import { canSignIn, openPopup, redirectUri } from "../oauth/entry.ts";
import type { SignIns } from "../oauth/sign-ins.ts";
import {
  type BootAssets,
  crash,
  failure,
  IMPORTED_ROLES,
  kindOf,
  type Manifest,
  messageOf,
  outdated,
  type PageApi,
  signInCalls,
  type WorkerApi,
  XZ_ROLES,
} from "../protocol.ts";
import { isBlockedByPolicy } from "../worker/diagnose.ts";
import { Assets } from "./assets.ts";
import { importScript } from "./chunks.ts";
import { needsJsCalls } from "./devices.ts";
import { LocalModels } from "./local-models.ts";
import { holdOfflineWork, keepOfflineUnlessAsked } from "./offline.ts";
import { PageTools } from "./page-tools.ts";
import { PythonObject, RUNTIME } from "./python.ts";
import { Sandboxes } from "./sandboxes.ts";
import { refreshScript, type Site } from "./site.ts";
import { SpareTime, savesData } from "./spare-time.ts";
import { StartAssets } from "./start-assets.ts";
import type { AppStorage } from "./storage.ts";
import { startWorker, watchWorker, withHelper } from "./workers.ts";

const REPORT_EVERY_MS = 200;

/** WebKit lets no worker of a page on file:// read a Blob. */
function explainFromDisk(error: unknown): never {
  if (location.protocol !== "file:" || !/NotReadableError|I\/O read/.test(messageOf(error)))
    throw error;
  const advice = "Open it in Chrome or Firefox, or serve it over HTTP.";
  throw failure("unsupported", `This browser cannot run the chat from a file on disk. ${advice}`);
}

export class Engine {
  readonly pageTools: PageTools;
  /** Aborts, with the reason, when the runtime closes. */
  readonly closed: AbortSignal;
  /** Each open conversation's listener, by handle. */
  readonly listeners = new Map<number, (event: AgentEvent) => void>();
  /** What gives each open conversation's context, by handle. */
  readonly contexts = new Map<number, () => Promise<string>>();

  #closer = new AbortController();
  #assets: Assets;
  #worker!: Channel<WorkerApi>;
  #script!: Blob;
  #snapshot?: Blob;
  #hasStarted = false;
  #sandboxes: Sandboxes;
  #spare: SpareTime;
  #options: LoadOptions;
  #signIns?: SignIns;

  constructor(
    readonly site: Site,
    readonly manifest: Manifest,
    readonly storage: AppStorage,
    options: LoadOptions,
  ) {
    this.#options = options;
    this.closed = this.#closer.signal;
    this.#assets = new Assets(site, manifest, this.closed);
    this.#spare = new SpareTime(this.closed);
    const boot = () => this.#bootAssets();
    this.#sandboxes = new Sandboxes(this.#assets, boot, this.#spare, this.closed);
    this.pageTools = new PageTools(options.tools ?? [], this.closed);
  }

  async start() {
    holdOfflineWork(this.site);
    const [assets, manifest] = [this.#assets, this.manifest];
    const downloads = new StartAssets(assets, this.#options.onProgress);
    const startPython = async () => {
      const [script, snapshot, imported, isEmbedderStored] = await Promise.all([
        downloads.get("worker").then(inflate),
        assets.snapshot(),
        Promise.all(IMPORTED_ROLES.map(async (role) => [role, await assets.cachedOrRemote(role)])),
        assets.isStored("embedding:vectors-0"),
      ]);
      this.#script = script;
      this.#worker = startWorker(script, this.#pageApi(downloads), this.closed, (error) => {
        if (!this.#hasStarted) this.close(error);
      });
      const onGone = () => this.close(crash("its worker has gone"));
      watchWorker(this.#worker, this.closed, onGone).catch(() => {});
      if (!snapshot) downloads.unpackLibraries(script, this.closed);
      const { restored } = await this.#worker
        .call("start", {
          runtime: assets.runtime,
          snapshot,
          imported: Object.fromEntries(imported),
          hasJsCalls: needsJsCalls(),
          app: manifest.id,
          user: this.storage.user,
          hasKeys: Boolean(this.#options.getApiKey),
          pageUrl: location.href,
          folder: this.site.folder,
          roles: Object.keys(manifest.assets),
          isEmbedderStored,
        })
        .catch(explainFromDisk);
      if (restored) this.#snapshot = snapshot;
    };
    await Promise.all([downloads.all, startPython()]);
    this.#hasStarted = true;
    this.#spare.expectQuiet();
    const fetchAhead = this.#spare.mayFetch.then(() => this.#giveWorker("deferred"));
    for (const work of [fetchAhead, this.#keepOffline(), this.#whenQuiet()]) {
      work.catch((error) => this.closed.aborted || console.warn(error));
    }
  }

  /** After a failed start, so that damaged copies cannot fail the next one too. */
  async forgetAssets() {
    // With no network, an offline site could not replace them.
    if (!this.manifest.offline || (await this.site.hostManifest())) await this.#assets.forget();
  }

  /** The runtime's methods in Python. */
  get python() {
    return new PythonObject<RuntimeMethods>(this.#worker, RUNTIME);
  }

  pythonConversation(handle: number) {
    return new PythonObject<ConversationMethods>(this.#worker, handle);
  }

  /** Undefined in a site in which no plugin signs in. */
  async signIns() {
    const { site, closed, manifest } = this;
    if (!manifest.signInScript) return undefined;
    const script = await importScript<{ SignIns: typeof SignIns }>(manifest.signInScript, site);
    this.#signIns ??= new script.SignIns({
      storage: this.storage,
      closed,
      onSignIn: this.#options.onSignIn,
      redirectUri: () => canSignIn() && redirectUri(site, manifest.callbackPage),
      openPopup: () => openPopup(site),
    });
    return this.#signIns;
  }

  close(reason: Error) {
    this.#closer.abort(reason);
  }

  #pageApi(downloads: StartAssets): PageApi {
    // For what a run is waiting for. Only a reload can get it, so the run must not carry on without.
    const closeIfOutdated = (error: unknown): never => {
      if (kindOf(error) === "outdated") this.close(error as Error);
      throw error;
    };
    const localModels = new LocalModels(
      this.manifest,
      this.#assets,
      this.#options,
      this.closed,
      closeIfOutdated,
    );
    const toPython = (id: number) => (json: string) => this.#worker.tell("dispatch", id, json);
    return {
      events: (json) => {
        for (const { handle, event } of JSON.parse(json)) this.#receive(handle, event);
      },
      crashed: (message) => this.close(crash(message)),
      outdated: () => {
        this.close(outdated());
        refreshScript();
      },
      isBlockedByPolicy,
      askForKey: async (provider, origin, required) => {
        const key = await this.#options.getApiKey?.({ provider, origin, required });
        const isDeclined = typeof key === "object" && key?.declined === true;
        return { key: isDeclined ? "" : String(key ?? ""), is_declined: isDeclined };
      },
      ...signInCalls(async (name, ...args) => {
        const signIns = (await this.signIns()) as SignIns;
        return Reflect.apply(signIns[name], signIns, args);
      }),
      context: async (handle) => (await this.contexts.get(handle)?.()) ?? "null",
      pageUrl: async () => location.href,
      output: (json) => {
        dispatchEvent(new CustomEvent("py-agent-output", { detail: JSON.parse(json) }));
      },
      tools: (withWebMcp) => this.pageTools.describe(withWebMcp),
      runTool: (id, name, json) => this.pageTools.run(id, name, json, toPython(id)),
      abortTool: (id) => this.pageTools.abort(id),
      runLocalModel: (id, json) => localModels.run(id, json, toPython(id)),
      abortLocalModel: (id) => localModels.abort(id),
      asset: (role, id, isOptional) => {
        const blob = downloads.has(role)
          ? downloads.get(role)
          : this.#download(role, id ? toPython(id) : undefined);
        return isOptional ? blob : blob.catch(closeIfOutdated);
      },
      precompiled: () => downloads.precompiled,
      unpacked: async (role) => downloads.unpacked.get(role),
      openSandbox: (id, ...args) =>
        this.#sandboxes.open(id, ...args).catch((error) => {
          if (this.#sandboxes.isNeeded(id)) closeIfOutdated(error);
          throw error;
        }),
      needSandbox: (id) => this.#sandboxes.need(id),
      closeSandbox: (id) => this.#sandboxes.close(id),
    };
  }

  /** Reports the bytes so far and in all, unless the asset is at hand. */
  async #download(role: string, report?: (text: string) => void) {
    if (!report) return this.#assets.get(role);
    const total = this.#assets.size(role);
    const found = await this.#assets.cached(role);
    if (found) return found;
    let [loaded, reportedAt] = [0, 0];
    const count = (bytes: number) => {
      loaded += bytes;
      if (bytes && performance.now() - reportedAt < REPORT_EVERY_MS) return;
      reportedAt = performance.now();
      report(`${loaded} ${total}`);
    };
    count(0);
    return this.#assets.get(role, count);
  }

  #receive(handle: number, event: AgentEvent) {
    this.#spare.follow(event);
    this.listeners.get(handle)?.(event);
  }

  async #bootAssets(): Promise<BootAssets> {
    const [assets, snapshot] = [this.#assets, this.#snapshot];
    const parts = await Promise.all(XZ_ROLES.map(async (role) => [role, await assets.get(role)]));
    const hasJsCalls = needsJsCalls();
    return { runtime: assets.runtime, snapshot, hasJsCalls, ...Object.fromEntries(parts) };
  }

  async #giveWorker(role: string) {
    this.#worker.tell("keep", role, await this.#assets.get(role));
  }

  async #keepOffline() {
    const { site, manifest, closed } = this;
    await keepOfflineUnlessAsked(site, manifest, this.#spare, closed);
    if (!manifest.offline || savesData()) return;
    await Promise.all(IMPORTED_ROLES.map((role) => this.#giveWorker(role)));
  }

  async #whenQuiet() {
    await this.#spare.quiet();
    await this.#assets.prune();
    await this.#makeSnapshot();
  }

  async #makeSnapshot() {
    const assets = this.#assets;
    if (this.#snapshot || !(await assets.canKeep())) return;
    try {
      const boot = { ...(await this.#bootAssets()), app: await assets.get("app") };
      const next = await assets.nextVisit();
      this.#snapshot = await withHelper(this.#script, this.closed, (helper) =>
        helper.call("prepareNextVisit", boot, next),
      );
    } catch (error) {
      throw new Error(`py-agent: no snapshot for a faster start: ${messageOf(error)}`);
    }
    await assets.useStored();
    this.#snapshot ??= await assets.snapshot();
  }
}
