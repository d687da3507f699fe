// `load()`, which starts a site's runtime.
import type { Runtime } from "../api.ts";
import { failure, kindOf, type Manifest } from "../protocol.ts";
import { whyUnsupported } from "../unsupported/features.ts";
import { importChunk } from "./chunks.ts";
import type { EngineOptions } from "./engine.ts";
import { Session } from "./session.ts";
import { isSameVersion, type Site, siteAt } from "./site.ts";

/** For the chat, which reads what a runtime's agents are, and hears when it closes. Not public. */
export const sessions = new WeakMap<Runtime, Session>();

export async function load(options: EngineOptions = {}): Promise<Runtime> {
  const reason = whyUnsupported();
  if (reason) throw failure("unsupported", reason);
  if (!["string", "undefined"].includes(typeof options.source)) {
    throw failure("usage", "source must be the text of an agent file.");
  }
  const site = siteAt(options.baseUrl);
  const manifest = await site.readManifest();
  try {
    return await loadVersion(site, manifest, options);
  } catch (error) {
    // An offline site whose new version cannot be downloaded goes on with the stored one.
    const stored =
      manifest.offline && kindOf(error) === "download" && (await site.storedManifest());
    if (!stored || stored.release !== RELEASE || isSameVersion(stored, manifest)) throw error;
    return loadVersion(site, stored, options);
  }
}

async function loadVersion(
  site: Site,
  manifest: Manifest,
  options: EngineOptions,
): Promise<Runtime> {
  options.signal?.throwIfAborted();
  const session = new Session(site, manifest, options);
  options.signal?.addEventListener("abort", () => session.close());
  try {
    const [{ RemoteRuntime }] = await session.visit.during(() =>
      Promise.all([importChunk(() => import("./runtime.ts"), site), session.engine()]),
    );
    const runtime = new RemoteRuntime(session, session.team.agents);
    sessions.set(runtime, session);
    return runtime;
  } catch (error) {
    session.close();
    throw error;
  }
}
