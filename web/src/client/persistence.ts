// Asks the browser not to evict the site's data when space runs short.

let hasAsked = false;

/** Firefox puts this to the visitor, so it waits until they have stored files of their own. */
export function askToKeepData() {
  if (hasAsked) return;
  hasAsked = true;
  navigator.storage?.persist?.().catch(() => {});
}
