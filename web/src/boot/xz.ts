// Reads Python and its libraries. As xz they are a fifth smaller than as gzip, which repays a decoder.
import { XzReadableStream } from "xz-decompress";
import { INFLATED } from "./pack.ts";

export async function unxz(blob: Blob): Promise<Uint8Array<ArrayBuffer>> {
  const whole = blob.type === INFLATED ? blob : new Response(new XzReadableStream(blob.stream()));
  return new Uint8Array(await whole.arrayBuffer());
}
