// Serves the folder given, as a static host does: it compresses text and WebAssembly, and sends an
// ETag. /counted reports the bytes sent since it was last asked, and /line?mbit=N slows the line.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync } from "node:zlib";

const ROOT = process.argv[2];
const COMPRESSED = join(ROOT, "../compressed");
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".json": "application/json",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};
const ROUND_TRIP_MS = 40;
const PIECE_BYTES = 16_384;

export const counted = { site: 0, siteAtFirstReply: null, request: 0 };
/** 0 for no limit. */
let bytesAMillisecond = 0;
let lineFreeAt = 0;

/** At Brotli's best level, which is slow, so each file's first request is not one to time. */
function compressed(bytes) {
  const copy = join(COMPRESSED, createHash("sha1").update(bytes).digest("hex"));
  mkdirSync(COMPRESSED, { recursive: true });
  if (!existsSync(copy)) writeFileSync(copy, brotliCompressSync(bytes));
  return readFileSync(copy);
}

const bodies = new Map();

function bodyOf(file, etag) {
  if (!(extname(file) in TYPES)) return readFileSync(file);
  if (!bodies.has(file + etag)) bodies.set(file + etag, compressed(readFileSync(file)));
  return bodies.get(file + etag);
}

/** All responses share the line, a piece at a time. */
async function sendSlowly(response, body) {
  for (let at = 0; at < body.length && !response.destroyed; at += PIECE_BYTES) {
    const piece = body.subarray(at, at + PIECE_BYTES);
    // A timer that rings late must not leave the line idle.
    lineFreeAt = Math.max(lineFreeAt, performance.now() - 5) + piece.length / bytesAMillisecond;
    await sleep(lineFreeAt - performance.now());
    counted.site += piece.length;
    response.write(piece);
  }
  response.end();
}

export const site = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  if (pathname === "/counted") {
    response.end(JSON.stringify(counted));
    Object.assign(counted, { site: 0, siteAtFirstReply: null });
    return;
  }
  if (pathname === "/line") {
    bytesAMillisecond = (searchParams.get("mbit") * 1000) / 8;
    return response.end();
  }
  if (bytesAMillisecond) await sleep(ROUND_TRIP_MS);
  const file = join(ROOT, decodeURIComponent(pathname));
  const stat = statSync(file, { throwIfNoEntry: false });
  if (!stat?.isFile()) return response.writeHead(404).end();
  const etag = `"${stat.size}-${stat.mtimeMs}"`;
  if (request.headers["if-none-match"] === etag) return response.writeHead(304).end();
  const type = TYPES[extname(file)];
  const body = bodyOf(file, etag);
  response.writeHead(200, {
    etag,
    "content-type": type ?? "application/octet-stream",
    ...(type && { "content-encoding": "br" }),
  });
  if (bytesAMillisecond) return sendSlowly(response, body);
  counted.site += body.length;
  response.end(body);
});
