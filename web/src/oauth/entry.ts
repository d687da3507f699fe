// The little of OAuth that cannot wait for its script to load.
import { importChunk } from "../client/chunks.ts";
import { siteUrl } from "../client/site.ts";

export const loadOAuth = () => importChunk(() => import("./oauth-chunk.ts"));

/** PKCE needs Web Crypto, and no server sends a visitor back to a file. */
export const canSignIn = () => isSecureContext && location.protocol.startsWith("http");

/** Call it during the click, before any wait. Null where pop-ups are blocked. */
export const openPopup = () => open("", "_blank", "width=520,height=720");

/**
 * A code is never handed from one origin to another, where any site could ask for it. So a page
 * whose origin has no sign-in.html takes the server's answer itself.
 */
export function redirectUri(callbackPage?: string) {
  const url = callbackPage && siteUrl(callbackPage);
  return url?.startsWith(`${location.origin}/`) ? url : location.origin + location.pathname;
}

/** Whether a server has sent the visitor to this page with its answer. */
export const isCallback = () =>
  document.getElementById("py-agent:callback") || /[?&]state=py-agent\./.test(location.search);
