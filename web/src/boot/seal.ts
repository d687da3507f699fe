// A checksum that ties a memory snapshot to its runtime and shows any damage.

// Not SHA-256: this guards against accidents, and a digest of 30 MB would delay every start.
function checksum(bytes: Uint8Array, runtime: string): number {
  let sum = bytes.length;
  for (const letter of runtime) sum = Math.imul(sum ^ letter.charCodeAt(0), 0x01000193);
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length >> 2);
  for (let i = 0; i < words.length; i++) {
    sum = Math.imul(((sum << 13) | (sum >>> 19)) ^ (words[i] as number), 0x01000193);
  }
  return sum;
}

export function seal(snapshot: Uint8Array<ArrayBuffer>, runtime: string): Blob {
  return new Blob([snapshot, Int32Array.of(checksum(snapshot, runtime))]);
}

export async function unseal(blob: Blob, runtime: string): Promise<Uint8Array> {
  const buffer = await blob.arrayBuffer();
  const snapshot = new Uint8Array(buffer, 0, buffer.byteLength - 4);
  if (new DataView(buffer).getInt32(snapshot.length, true) !== checksum(snapshot, runtime)) {
    throw new Error("it is damaged, or was made for another runtime");
  }
  return snapshot;
}
