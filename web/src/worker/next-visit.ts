// Stores what makes later starts faster. It runs in a worker of its own, whose memory ends with it.
import { INFLATED, inflateBytes } from "../boot/pack.ts";
import { makeSnapshot } from "../boot/python.ts";
import { unxz } from "../boot/xz.ts";
import { type BootAssets, messageOf, type NextVisit, XZ_ROLES } from "../protocol.ts";

/** The assets are stored decompressed, as they then take less time to read than to unpack. */
export async function prepareNextVisit(assets: BootAssets, { cacheName, urls, worker }: NextVisit) {
  const cache = await caches.open(cacheName);
  const keep = (url: string, bytes: Uint8Array<ArrayBuffer>) =>
    cache.put(url, new Response(bytes, { headers: { "content-type": INFLATED } }));
  const snapshot = await makeSnapshot(assets);
  try {
    await keep(urls.worker, await inflateBytes(worker));
    for (const role of XZ_ROLES) {
      await keep(urls[role], await unxz(assets[role]));
    }
    await keep(urls.snapshot, snapshot);
    return undefined;
  } catch (error) {
    console.warn(`py-agent: no snapshot is stored for the next visit: ${messageOf(error)}`);
    return new Blob([snapshot]);
  }
}
