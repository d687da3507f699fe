// Moves bytes into and out of `Blob`s in a worker, and leaves no copies waiting to be collected.

const WORTH_FREEING_BYTES = 2 ** 18;

export const readBlob = (blob: Blob) =>
  new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));

/**
 * Gives a large buffer's memory back now, by sending it to a closed port. `transfer(0)` is not
 * enough: Chromium keeps a buffer that a web API has seen until it next collects garbage.
 */
export function free({ buffer }: Uint8Array<ArrayBuffer>) {
  if (buffer.byteLength < WORTH_FREEING_BYTES) return;
  const { port1, port2 } = new MessageChannel();
  port2.close();
  port1.postMessage(null, [buffer]);
  port1.close();
}

/** Frees the parts that are bytes. */
export function makeBlob(parts: (Uint8Array<ArrayBuffer> | Blob)[], type: string) {
  const blob = new Blob(parts, { type });
  for (const part of parts) if (part instanceof Uint8Array) free(part);
  return blob;
}
