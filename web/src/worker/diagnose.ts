// Works out why a fetch failed, which a browser never says outright.

const LOOPBACK = /^(localhost|.*\.localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;
const PRIVATE = /^(.*\.local|(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+)$/;
const PROBE_MS = 3000;

const blockedByPolicy = new Set<string>();

function noteViolation(event: SecurityPolicyViolationEvent) {
  const origin = URL.parse(event.blockedURI)?.origin;
  if (origin && event.disposition === "enforce") blockedByPolicy.add(origin);
}

export const noteViolations = () => addEventListener("securitypolicyviolation", noteViolation);

/** A violation is reported in a later task than the failure. */
const nextTasks = () => new Promise((resolve) => setTimeout(resolve, 30));

/** For the page to call, as WebKit tells a worker of no violation. */
export async function isBlockedByPolicy(origin: string): Promise<boolean> {
  noteViolations();
  await Promise.race([answers(new URL(origin)), nextTasks()]);
  await nextTasks();
  return blockedByPolicy.has(origin);
}

export async function diagnose(url: URL, page: URL, mayProbe: boolean): Promise<string> {
  const isLoopback = LOOPBACK.test(url.hostname);
  await nextTasks();
  if (blockedByPolicy.has(url.origin)) return "csp";
  if (page.protocol === "https:" && url.protocol === "http:" && !isLoopback) return "mixed_content";
  if (!navigator.onLine && !isLoopback) return "offline";
  const isOwn = url.origin === self.origin;
  if (mayProbe && !isOwn && (await answers(url))) return "cors";
  const isLocal = isLoopback || PRIVATE.test(url.hostname);
  if (isLocal && !LOOPBACK.test(page.hostname) && (await isDenied(isLoopback))) {
    return "local_network";
  }
  if (!navigator.onLine) return "offline";
  return mayProbe || isOwn ? "unreachable" : "cors_or_unreachable";
}

/** Whether the server is there at all. The request carries nothing, and its answer is opaque. */
function answers(url: URL): Promise<boolean> {
  return fetch(url.origin, {
    method: "HEAD",
    mode: "no-cors",
    credentials: "omit",
    cache: "no-store",
    signal: AbortSignal.timeout(PROBE_MS),
  }).then(
    () => true,
    () => false,
  );
}

async function isDenied(isLoopback: boolean): Promise<boolean> {
  for (const name of [isLoopback ? "loopback-network" : "local-network", "local-network-access"]) {
    try {
      const { state } = await navigator.permissions.query({ name: name as PermissionName });
      return state === "denied";
    } catch {
      // This browser has no permission of that name.
    }
  }
  return false;
}
