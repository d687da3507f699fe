// Starts the agent worker for source that the site's author did not write, and guards the page from it.
import { Allowance } from "../allowance.ts";
import { Channel, type Endpoint, type Packet } from "../channel.ts";
import { failure, messageOf, type PageApi, type WorkerApi } from "../protocol.ts";
import { openFrame } from "./frame.ts";

/** All that the page does for such a worker. */
export type IsolatedApi = Pick<
  PageApi,
  | "events"
  | "crashed"
  | "output"
  | "askForKey"
  | "isBlockedByPolicy"
  | "asset"
  | "unpacked"
  | "openSandbox"
  | "needSandbox"
  | "closeSandbox"
>;

/** Each is a whole Python. An agent keeps far fewer. */
const MOST_SANDBOXES = 32;
const NO_LOCAL = "A Local model cannot run here, as this code may store nothing in the browser.";

/** The query and the fragment may hold the visitor's secrets. */
export const publicPageUrl = () => location.href.replace(/[?#].*/, "");

export function startIsolatedWorker(
  script: Blob,
  api: IsolatedApi,
  until: AbortSignal,
  on: { startupError(error: Error): void; breach(error: Error): void },
) {
  until.throwIfAborted();
  const { port1, port2 } = new MessageChannel();
  const breach = (what: string) =>
    on.breach(failure("internal", `The code was stopped, because it ${what}.`));
  const sandboxes = new Set<number>();
  let relay: Promise<void> | undefined;
  const served: Partial<PageApi> = {
    ...api,
    openSandbox: async (id, ...rest) => {
      if (sandboxes.has(id) || sandboxes.add(id).size > MOST_SANDBOXES) {
        return breach("asked for too many sandboxes");
      }
      await api.openSandbox(id, ...rest);
    },
    closeSandbox: (id) => {
      sandboxes.delete(id);
      api.closeSandbox(id);
    },
    openRelay: (port) => {
      relay ??= openFrame(script, { kind: "relay" }, port, until, until);
      return relay;
    },
    // What any agent may ask, answered with nothing of the page's. A compiled module cannot cross.
    precompiled: async () => undefined,
    context: async () => "null",
    tools: async () => "[]",
    pageUrl: async () => publicPageUrl(),
    runLocalModel: async (id) => {
      const report = { failure: { kind: "unsupported", message: NO_LOCAL } };
      channel.tell("dispatch", id, JSON.stringify(report));
    },
    abortLocalModel: () => {},
  };
  const channel: Channel<WorkerApi> = new Channel(guarded(port1, served, breach), served);
  openFrame(script, { kind: "agent" }, port2, until, until).catch((error) =>
    on.startupError(failure("startup", `The worker failed: ${messageOf(error)}`)),
  );
  until.addEventListener("abort", () => {
    port1.onmessage = null;
    port1.close();
    channel.close(until.reason);
  });
  return channel;
}

/** A port that lets through only well-formed packets, at a rate that leaves the page usable. */
function guarded(port: MessagePort, served: object, breach: (what: string) => void) {
  const messages = new Allowance(5000, 2000);
  const volume = new Allowance(320 * 2 ** 20, 32 * 2 ** 20);
  const endpoint: Endpoint = {
    onmessage: null,
    postMessage(packet, transfer) {
      // Whatever the page asks may be answered, however quickly it asks.
      if ("method" in (packet as Packet)) messages.spend(-2);
      port.postMessage(packet, transfer);
    },
  };
  const malformed = () => breach("sent the page a message that it does not take");
  port.onmessageerror = malformed;
  port.onmessage = async (event) => {
    try {
      const { method, args = [], id, value, error, kind } = event.data;
      const values = [method, ...args, id, value, error, kind];
      if (!values.every(isPlain) || (method !== undefined && !Object.hasOwn(served, method))) {
        return malformed();
      }
      const size = values.reduce((sum, each) => sum + (each?.length ?? 0), 0);
      if (!messages.spend(1) || !volume.spend(size)) return breach("sent too much too quickly");
      await endpoint.onmessage?.(event);
    } catch {
      malformed();
    }
  };
  return endpoint;
}

/** Anything else must come as JSON, which, unlike a cloned object, cannot pose as a template of Lit's. */
function isPlain(value: unknown) {
  return Object(value) !== value || value instanceof Blob || value instanceof MessagePort;
}
