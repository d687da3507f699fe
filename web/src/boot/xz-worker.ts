// Answers a blob of xz with its bytes, or with the reason why not.
import { XzReadableStream } from "xz-decompress";

self.onmessage = ({ data }: MessageEvent<Blob>) => {
  new Response(new XzReadableStream(data.stream())).arrayBuffer().then(
    (bytes) => self.postMessage(bytes, { transfer: [bytes] }),
    (error) => self.postMessage(String(error)),
  );
};
