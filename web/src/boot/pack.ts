// Reads the compressed assets that py_agent/build/pack.py writes.

/** The type of an asset that has been decompressed already. */
export const INFLATED = "application/x-inflated";

export function inflate(blob: Blob): Promise<Blob> {
  return blob.type === INFLATED ? Promise.resolve(blob) : gunzip(blob).blob();
}

export async function inflateBytes(blob: Blob): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await (blob.type === INFLATED ? blob : gunzip(blob)).arrayBuffer());
}

function gunzip(blob: Blob): Response {
  const stream = blob.stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream, { headers: { "content-type": INFLATED } });
}

/** Paths and their contents. */
export type Files = [string, Uint8Array<ArrayBuffer>][];

export async function unpack(blob: Blob | undefined): Promise<Files> {
  return blob ? split(await inflateBytes(blob)) : [];
}

/** The contents are views of these bytes. */
export function split(bytes: Uint8Array<ArrayBuffer>): Files {
  let end = bytes.indexOf(10) + 1;
  const index: [string, number][] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return index.map(([path, size]) => {
    end += size;
    return [path, bytes.subarray(end - size, end)];
  });
}
