// Finds whether this browser can run py-agent. It must itself run in browsers that cannot.

/** The newest feature that the page and the workers use is `URL.parse`. */
const OLDEST = "Chrome 126, Firefox 126 or Safari 18";
/** A single-file build also needs `Uint8Array.fromBase64`. */
const OLDEST_FOR_SINGLE_FILE = "Chrome 140, Firefox 133 or Safari 18.2";

/** What to tell the visitor, if it cannot. */
export function whyUnsupported(): string | undefined {
  const isSingleFile = document.getElementById("py-agent:manifest");
  const needed: unknown[] = [URL.parse, Promise.withResolvers, window.AbortSignal?.any];
  if (isSingleFile) needed.push(Uint8Array.fromBase64);
  // A page may have polyfills, which its workers do not get. CSS seldom has one.
  if (!needed.every(Boolean) || !window.CSS?.supports("color", "light-dark(red, red)")) {
    const oldest = isSingleFile ? OLDEST_FOR_SINGLE_FILE : OLDEST;
    return `This browser is too old for the chat. It needs ${oldest}, or later.`;
  }
  if (!window.WebAssembly) {
    return "The chat needs WebAssembly, which is turned off in this browser. Lockdown Mode and similar security settings turn it off.";
  }
  return undefined;
}
