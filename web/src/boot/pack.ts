// Reads the compressed assets that py_agent/cli/pack.py writes.

export function inflate(blob: Blob): Response {
  return new Response(blob.stream().pipeThrough(new DecompressionStream("gzip")));
}

export async function inflateBytes(blob: Blob): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await inflate(blob).arrayBuffer());
}

/** Paths and their contents. */
export async function unpack(blob: Blob | undefined): Promise<[string, Uint8Array][]> {
  if (!blob) return [];
  const bytes = await inflateBytes(blob);
  let end = bytes.indexOf(10) + 1;
  const index: [string, number][] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return index.map(([path, size]) => {
    end += size;
    return [path, bytes.subarray(end - size, end)];
  });
}
