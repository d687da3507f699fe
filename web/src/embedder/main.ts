// The worker that embeds a query, as the build did the passages, and ranks them.
import { Tokenizer } from "@huggingface/tokenizers";
import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";
import { inflate } from "../boot/pack.ts";
import { Channel } from "../channel.ts";

/** Each in compressed pieces. */
type Files = Record<"wasm" | "model" | "tokenizer" | "vectors", Blob[]>;

export type EmbedderApi = { start: typeof start; nearest: typeof nearest };

const MAX_TOKENS = 256;

let tokenizer: Tokenizer;
let session: InferenceSession;
let vectors: Int8Array;

const joined = async (pieces: Blob[]) => new Blob(await Promise.all(pieces.map(inflate)));
const bytesOf = async (pieces: Blob[]) => (await joined(pieces)).arrayBuffer();

async function start(files: Files) {
  // Threads need headers that a static host does not send.
  env.wasm.numThreads = 1;
  const [model, stored] = [bytesOf(files.model), bytesOf(files.vectors)];
  const vocabulary = joined(files.tokenizer).then((blob) => blob.text());
  env.wasm.wasmBinary = await bytesOf(files.wasm);
  session = await InferenceSession.create(await model);
  env.wasm.wasmBinary = undefined;
  tokenizer = new Tokenizer(JSON.parse(await vocabulary), {});
  vectors = new Int8Array(await stored);
  // The first run compiles most of what any will use, and the visitor may still be typing.
  await nearest("What is this site about?", 1);
}

/** The sum of its tokens' vectors, which points the same way as their mean. */
async function embed(text: string) {
  const ids = tokenizer.encode(text).ids;
  ids.splice(MAX_TOKENS - 1, Math.max(0, ids.length - MAX_TOKENS));
  const given: Record<string, number[]> = { input_ids: ids, attention_mask: ids.map(() => 1) };
  const inputs = session.inputNames.map((name) => {
    const values = BigInt64Array.from(given[name] ?? ids.map(() => 0), BigInt);
    return [name, new Tensor("int64", values, [1, ids.length])];
  });
  const outputs = await session.run(Object.fromEntries(inputs));
  const tokens = outputs[session.outputNames[0] as string]?.data as Float32Array;
  const sum = new Float32Array(tokens.length / ids.length);
  tokens.forEach((value, place) => {
    (sum[place % sum.length] as number) += value;
  });
  return sum;
}

/** JSON: the numbers of the nearest passages, each with its cosine. */
async function nearest(query: string, count: number) {
  const wanted = await embed(query);
  const [size, length] = [wanted.length, Math.hypot(...wanted)];
  const cosines: [number, number][] = [];
  for (let start = 0; start < vectors.length; start += size) {
    let product = 0;
    let squares = 0;
    for (let place = 0; place < size; place++) {
      const value = vectors[start + place] as number;
      product += value * (wanted[place] as number);
      squares += value * value;
    }
    cosines.push([start / size, product / (length * Math.sqrt(squares)) || 0]);
  }
  return JSON.stringify(cosines.sort((a, b) => b[1] - a[1]).slice(0, count));
}

new Channel(self as never, { start, nearest } satisfies EmbedderApi);
