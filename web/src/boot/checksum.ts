// Tells an asset from a wrong answer for it.
import { free } from "../bytes.ts";
import type { Asset } from "../protocol.ts";

const MODULUS = 65_521;
/** The most bytes whose sums stay within 31 bits. */
const RUN = 3800;

/** As in zlib. Web Crypto is missing on plain HTTP, and a blocking download cannot await it. */
export function adler32(bytes: Uint8Array): number {
  let [low, high] = [1, 0];
  for (let at = 0; at < bytes.length; low %= MODULUS, high %= MODULUS) {
    for (const end = Math.min(at + RUN, bytes.length); at < end; at++) {
      low += bytes[at] as number;
      high += low;
    }
  }
  return high * 2 ** 16 + low;
}

export function isAsset(bytes: Uint8Array, asset: Asset): boolean {
  return bytes.length === asset.size && adler32(bytes) === asset.adler32;
}

export async function holdsAsset(blob: Blob, asset: Asset): Promise<boolean> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  const isRight = isAsset(bytes, asset);
  free(bytes);
  return isRight;
}
