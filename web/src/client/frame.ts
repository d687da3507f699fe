// Puts a worker inside an opaque-origin iframe. Apart from a relay, it may connect to nothing.
import type { SandboxStart } from "../protocol.ts";

const POLICY = `default-src 'none'; script-src '${FRAME_HASH}' 'wasm-unsafe-eval'; worker-src blob:`;
/** For worker/relay.ts. */
const NETWORK = "; connect-src http: https:";
const SILENCE_MS = 10_000;
const ADVICE = `If this page has a Content-Security-Policy, it needs script-src '${FRAME_HASH}' 'wasm-unsafe-eval' and worker-src blob:`;

/**
 * Chromium drops the code that it has optimised for a wasm module along with the module, and takes
 * half a second of a core to make it again. So the frame of the last tool sandbox to end outlives
 * its worker for this long, holding the modules for the next one.
 */
const LINGER_MS = 10_000;
let removeLingering: (() => void) | undefined;

function linger(frame: HTMLIFrameElement, closed: AbortSignal) {
  const remove = () => {
    closed.removeEventListener("abort", remove);
    frame.remove();
  };
  removeLingering?.();
  removeLingering = remove;
  closed.addEventListener("abort", remove);
  setTimeout(remove, LINGER_MS);
}

/** Settles only when the sandbox ends: it rejects if that was for a failure to start. */
export function openFrame(
  script: Blob,
  start: SandboxStart | { kind: "charts" | "agent" | "relay" },
  port: MessagePort,
  ended: AbortSignal,
  closed: AbortSignal,
) {
  const until = AbortSignal.any([ended, closed]);
  return new Promise<void>((resolve, reject) => {
    if (until.aborted) return resolve();
    const frame = document.createElement("iframe");
    const status = new MessageChannel();
    let silence: ReturnType<typeof setTimeout> | undefined;
    let hasWorker = false;
    const policy = start.kind === "relay" ? POLICY + NETWORK : POLICY;
    frame.sandbox.add("allow-scripts");
    frame.style.setProperty("display", "none", "important");
    frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${policy}"><script>${FRAME_SCRIPT}</script>`;
    frame.onload = () => {
      frame.onload = null;
      silence = setTimeout(
        () => reject(new Error(`its script did not run. ${ADVICE}`)),
        SILENCE_MS,
      );
      const typed = new Blob([script], { type: "text/javascript" });
      frame.contentWindow?.postMessage({ script: typed, start }, "*", [port, status.port2]);
    };
    status.port1.onmessage = ({ data }) => {
      clearTimeout(silence);
      hasWorker = !data;
      if (data) reject(new Error(`${data}. ${ADVICE}`));
    };
    until.addEventListener("abort", () => {
      clearTimeout(silence);
      status.port1.postMessage("end");
      status.port1.close();
      if (start.kind === "tools" && hasWorker && !closed.aborted) linger(frame, closed);
      else frame.remove();
      resolve();
    });
    // Not in the body, which single-page apps replace.
    document.documentElement.append(frame);
  });
}
