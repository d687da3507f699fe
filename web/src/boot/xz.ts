// Reads Python and its libraries. As xz they are a fifth smaller than as gzip, which repays a decoder.
import { XzReadableStream } from "xz-decompress";
import { free } from "../bytes.ts";
import { INFLATED } from "./pack.ts";

// Only the page starts helpers for this. When a worker did, one start in five hung in Firefox 153.
export async function unxz(blob: Blob): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  if (blob.type === INFLATED) return bytes;
  const source = new ReadableStream({
    start(stream) {
      stream.enqueue(bytes);
      stream.close();
    },
  });
  const reader = new XzReadableStream(source).getReader();
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    pieces.push(read.value as Uint8Array<ArrayBuffer>);
  }
  const whole = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  free([bytes, ...pieces]);
  return whole;
}
