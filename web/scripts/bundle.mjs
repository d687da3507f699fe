// Bundles the page's, the worker's and the sandbox's scripts into the folder given.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { build, transform } from "esbuild";
import { minify } from "terser";

const out = process.argv[2];
const sha256 = (text, encoding) => createHash("sha256").update(text).digest(encoding);
const common = { bundle: true, minify: true, target: "es2022", legalComments: "none" };

// Hosts with a strict CSP list this script's hash, so it ships exactly as written.
const frame = readFileSync("src/sandbox/frame.txt", "utf8").replaceAll("\r", "").trim();
const frameHash = `sha256-${sha256(frame, "base64")}`;

/** Changes one place in a library, and fails the build if a new version no longer has it. */
const patch = (filter, before, after) => ({
  name: "patch",
  setup({ onLoad }) {
    onLoad({ filter }, ({ path }) => {
      const parts = readFileSync(path, "utf8").split(before);
      if (parts.length !== 2) throw new Error(`${path} must have ${before} exactly once.`);
      return { contents: parts.join(after) };
    });
  },
});

// Pyodide has no option to do without its two wasm-gc modules. src/client/devices.ts needs one.
const trampoline = "function getPyEMTrampolinePtr(){";
const withoutGc = [
  patch(/pyodide\.asm\.mjs$/, trampoline, `${trampoline}if(globalThis.hasJsCalls)return 0;`),
  // The one that marks errors is made on import. Make it when Python starts, and only if wanted.
  patch(
    /pyodide\.mjs$/,
    "}}();async function K(){let e=await ge;",
    "}};async function K(){let e=!globalThis.hasJsCalls&&await ge();",
  ),
];

// Classic scripts: Chromium refuses module workers in an opaque origin and on file://.
await build({
  ...common,
  plugins: withoutGc,
  entryPoints: { worker: "src/worker/main.ts", sandbox: "src/sandbox/main.ts" },
  outdir: out,
  format: "iife",
  external: ["node:*", "ws"],
  define: {
    "import.meta.url": '"https://pyodide.invalid/"',
    // The schema validator builds a URL from this, which throws in a blob worker.
    "self.location.origin": '"null"',
    LOCK_INFO: JSON.stringify(
      JSON.parse(readFileSync("node_modules/pyodide/pyodide-lock.json")).info,
    ),
  },
  // Pyodide tells a classic worker by this call, and refuses to start in one.
  banner: { js: 'self.importScripts=()=>{throw new Error("importScripts is not available")};' },
});

await build({
  ...common,
  entryPoints: { embedder: "src/embedder/main.ts" },
  outdir: out,
  format: "iife",
  external: ["node:*"],
  // ONNX Runtime makes URLs from this, though it is handed all that it needs.
  define: { "import.meta.url": '"https://onnxruntime.invalid/"' },
});

const release = sha256(
  ["src/channel.ts", "src/protocol.ts", "src/methods.ts", "src/events.ts", "src/local/job.ts"]
    .map((path) => readFileSync(path, "utf8"))
    .join(),
  "hex",
).slice(0, 16);
// esbuild minifies neither a style sheet that is imported as text nor the inside of a template.
const squeeze = {
  name: "squeeze",
  setup({ onLoad }) {
    onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path), { loader: "css", minify: true });
      return { contents: code, loader: "text" };
    });
    onLoad({ filter: /[\\/]ui[\\/]views[\\/]/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/^ +/gm, ""),
      loader: "ts",
    }));
  },
};
// `import source from "worker:./main.ts"` gives that script's text, to start a worker from.
const workerSource = {
  name: "worker-source",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^worker:/ }, ({ path, resolveDir }) => ({
      path: relative(".", join(resolveDir, path.slice("worker:".length))),
      namespace: "worker",
    }));
    onLoad({ filter: /./, namespace: "worker" }, async ({ path }) => {
      const { outputFiles } = await build({
        ...common,
        entryPoints: [`./${path}`],
        format: "iife",
        write: false,
        plugins: [commonEntities, offscreenCanvas],
      });
      return { contents: outputFiles[0].text, loader: "text" };
    });
  },
};
const commonEntities = {
  name: "common-entities",
  setup({ onResolve }) {
    onResolve({ filter: /^entities$/ }, () => ({ path: resolve("src/markdown/entities.ts") }));
  },
};
// Vega makes its canvases with `document`, which a worker lacks.
const offscreenCanvas = {
  name: "offscreen-canvas",
  setup({ onResolve }) {
    onResolve({ filter: /^vega-canvas$/ }, () => ({
      path: resolve("src/charts/worker/canvas.ts"),
    }));
  },
};
// What these chunks share with py-agent.js would otherwise become a script that every page waits for.
const selfContained = {
  name: "self-contained",
  setup({ onLoad }) {
    onLoad(
      { filter: /(client[\\/]runtime|(conversation|preview)-chunk)\.ts$/ },
      async ({ path }) => {
        const options = { ...common, entryPoints: [path], format: "esm", write: false };
        return { contents: (await build({ ...options, plugins: [squeeze] })).outputFiles[0].text };
      },
    );
  },
};
const page = {
  ...common,
  plugins: [selfContained, squeeze, workerSource],
  // Too old to run the chat, but they must parse it to get as far as saying so.
  target: ["chrome91", "firefox90", "safari15"],
  format: "esm",
  outdir: `${out}/page`,
  define: {
    FRAME_SCRIPT: JSON.stringify(frame),
    FRAME_HASH: JSON.stringify(frameHash),
    RELEASE: JSON.stringify(release),
  },
};
await build({
  ...page,
  entryPoints: { "py-agent": "src/index.ts" },
  splitting: true,
  chunkNames: "assets/[name]-[hash]",
});
// src/client/chunks.ts needs each chunk's path: it is in the agent's folder, wherever this script is.
const IMPORTER = /(?<=[\w$]\()\(\)=>import\(("\.\/assets\/[^"]+")\)(?=,)/g;
const entryPath = `${out}/page/py-agent.js`;
const entry = readFileSync(entryPath, "utf8")
  .replace(IMPORTER, "$1")
  // An app's bundler must leave the imports that remain to the browser.
  .replace(/\bimport\((?=[\w$]+\))/g, "import(/* @vite-ignore */ /* webpackIgnore: true */");
if (/import\("|from"\.\//.test(entry)) throw new Error("Load each chunk with importChunk.");
// A server that renders pages imports the script too, and there none of it may run.
const [, body, load] = entry.match(/^(.*)export\{([\w$]+) as load\};\s*$/s);
const refuse = `async()=>{throw Object.assign(new Error("py-agent runs only in a browser. Call load() there."),{name:"PyAgentError",kind:"unsupported"})}`;
// Every visitor of a host's page downloads this script, and a second minifier takes 3% off it.
const { code } = await minify(
  `let loadAgent=${refuse};if(globalThis.customElements){${body}loadAgent=${load}}export{loadAgent as load};`,
  {
    module: true,
    ecma: 2020,
    compress: { passes: 3 },
    format: { comments: /@vite-ignore|webpackIgnore/ },
  },
);
writeFileSync(entryPath, `${code}\n`);

await build({
  ...page,
  plugins: [squeeze, workerSource],
  entryPoints: {
    inline: "src/index.ts",
    dev: "src/dev/main.ts",
    playground: "src/playground/main.ts",
  },
});
await build({ ...page, entryPoints: { offline: "src/offline/main.ts" }, format: "iife" });

await build({ ...page, entryPoints: { charts: "src/charts/main.ts" }, outdir: out });

// wllama has no option for how its worker starts. src/local/engine.ts needs one, and supplies it.
const startCall = "createWorker(completeCode)";
const ownWorker = patch(/wllama[\\/]esm[\\/]index\.js$/, startCall, `this.resources.${startCall}`);
await build({
  ...common,
  plugins: [ownWorker],
  format: "esm",
  entryPoints: { local: "src/local/main.ts", "sign-in": "src/oauth/sign-ins.ts" },
  outdir: out,
});

// In a .d.ts, and only there, this is ignored where the package is not installed.
const jsxOf = (name) => `
declare module "${name}" {
  namespace JSX {
    interface IntrinsicElements {
      // @ts-ignore: the package may not be installed.
      "py-agent-chat": PyAgentChatProps & Omit<import("${name}").HTMLAttributes<PyAgentChat>, keyof PyAgentChatProps>;
    }
  }
}
`;
// These files hold nothing but types, so together they are the declarations.
const types = ["src/events.ts", "src/api.ts", "src/jsx.ts"].map((path) =>
  readFileSync(path, "utf8"),
);
writeFileSync(
  `${out}/page/py-agent.d.ts`,
  `${types.join("\n").replace(/^(import type [^;]*;|\/\/ .*)\n/gm, "")}
/** Starts Python in a worker, and resolves when it is ready. */
export function load(options?: LoadOptions): Promise<Runtime>;
${["react", "preact"].map(jsxOf).join("")}`,
);

const chunks = readdirSync(`${out}/page`, { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => path.startsWith("assets/"));
writeFileSync(`${out}/build.json`, JSON.stringify({ release, frameHash, chunks }));
