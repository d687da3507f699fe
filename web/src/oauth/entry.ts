// The little of OAuth that cannot wait for its script to load.
import { importChunk } from "../client/chunks.ts";
import { type Site, siteAt } from "../client/site.ts";
import { AppStorage } from "../client/storage.ts";

export const loadOAuth = (site: Site) => importChunk(() => import("./oauth-chunk.ts"), site);

/** Notes which of a page's agents is signing in, and how. A pop-up gets a copy of session storage. */
const storage = new AppStorage("oauth");

/** No server sends a visitor back to a file, or to plain HTTP on another machine. */
export const canSignIn = () => isSecureContext && location.protocol.startsWith("http");

/** Call it during the click, before any wait. Null where pop-ups are blocked. */
export function openPopup(site: Site) {
  storage.set("sessionStorage", "site", site.folder);
  storage.set("sessionStorage", "by", "popup");
  const popup = open("", "_blank", "width=520,height=720");
  if (!popup) storage.set("sessionStorage", "by", "redirect");
  return popup;
}

/**
 * A code is never handed from one origin to another, where any site could ask for it. So a page
 * whose origin has no sign-in.html takes the server's answer itself.
 */
export function redirectUri(site: Site, callbackPage?: string) {
  const url = callbackPage && site.url(callbackPage);
  return url?.startsWith(`${location.origin}/`) ? url : location.origin + location.pathname;
}

const isOwnPage = () => document.getElementById("py-agent:callback");

/** Whether a server has sent the visitor to this page with its answer. */
export const isCallback = () => isOwnPage() || /[?&]state=py-agent\./.test(location.search);

export async function finishCallback() {
  const oauth = await loadOAuth(siteAt(isOwnPage() ? null : storage.get("sessionStorage", "site")));
  // Another agent's script on this page may have done it by now.
  if (isCallback()) oauth.deliverAnswer(storage.get("sessionStorage", "by") === "popup");
}
