// Reads Python and its libraries. As xz they are a fifth smaller than as gzip, which repays a decoder.
import source from "worker:./xz-worker.ts";
import { INFLATED } from "./pack.ts";

/** Each is decoded in a worker of its own, so that they use several cores and leave no garbage. */
export async function unxz(blob: Blob): Promise<Uint8Array<ArrayBuffer>> {
  if (blob.type === INFLATED) return new Uint8Array(await blob.arrayBuffer());
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const worker = new Worker(url);
  try {
    return await new Promise((resolve, reject) => {
      worker.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) =>
        typeof data === "string" ? reject(new Error(data)) : resolve(new Uint8Array(data));
      worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message || "The browser refused a worker."));
      };
      worker.postMessage(blob);
    });
  } finally {
    worker.terminate();
    URL.revokeObjectURL(url);
  }
}
