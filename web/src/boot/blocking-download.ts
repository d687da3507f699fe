// Downloads an asset in the agent worker, for an import, which cannot await.
import { type Manifest, outdated, type RemoteAsset } from "../protocol.ts";
import { isAsset } from "./checksum.ts";
import { fresh } from "./fresh.ts";

/** For the whole of about 1 MB: a blocking request reports no progress. */
const TIMEOUT_MS = 120_000;

export function downloadBlocking(asset: RemoteAsset): Uint8Array<ArrayBuffer> {
  const url = new URL(asset.path, asset.manifestUrl).href;
  let reason = "";
  // The first answer may be a wrong one that the browser has cached.
  for (const address of [url, fresh(url)]) {
    try {
      const bytes = get(address);
      if (isAsset(bytes, asset)) return bytes;
      reason = "the server sent something else";
    } catch (error) {
      if ((error as Error).name === "TimeoutError") throw new Error(`${url}: the download stalled`);
      reason = (error as Error).message;
    }
  }
  throw wasRemoved(asset) ? outdated() : new Error(`${url}: ${reason}`);
}

function wasRemoved({ path, manifestUrl }: RemoteAsset) {
  try {
    const manifest: Manifest = JSON.parse(new TextDecoder().decode(get(fresh(manifestUrl))));
    return manifest.files?.includes(path) === false;
  } catch {
    return false;
  }
}

function get(url: string) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.timeout = TIMEOUT_MS;
  request.send();
  if (request.status !== 200) throw new Error(`the server answered ${request.status}`);
  return new Uint8Array(request.response as ArrayBuffer);
}
