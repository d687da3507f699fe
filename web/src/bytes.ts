// Moves bytes into and out of `Blob`s, and leaves no copies waiting to be collected.

const WORTH_FREEING_BYTES = 2 ** 18;

export const readBlob = (blob: Blob) =>
  new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));

/**
 * Gives the memory of large buffers back now, by sending them to a closed port. `transfer(0)` is not
 * enough: Chromium keeps a buffer that a web API has seen until it next collects garbage.
 */
export function free(bytes: Uint8Array<ArrayBuffer> | Uint8Array<ArrayBuffer>[]) {
  const buffers = [...new Set([bytes].flat().map(({ buffer }) => buffer))];
  if (buffers.reduce((sum, { byteLength }) => sum + byteLength, 0) < WORTH_FREEING_BYTES) return;
  const { port1, port2 } = new MessageChannel();
  port2.close();
  port1.postMessage(null, buffers);
  port1.close();
}

/** Frees the parts that are bytes. */
export function makeBlob(parts: (Uint8Array<ArrayBuffer> | Blob)[], type: string) {
  const blob = new Blob(parts, { type });
  free(parts.filter((part) => part instanceof Uint8Array));
  return blob;
}
