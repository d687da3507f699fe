// Starts Pyodide from bytes, in the agent worker or in a sandbox, from a snapshot if there is one.
import { loadPyodide, type PyodideAPI } from "pyodide";
import createModule from "pyodide/pyodide.asm.mjs";
import { type BootAssets, messageOf } from "../protocol.ts";
import { inflateBytes, unpack } from "./pack.ts";
import { seal, unseal } from "./seal.ts";

const NOWHERE = "https://pyodide.invalid/";
const EMPTY_ZIP = Uint8Array.of(0x50, 0x4b, 5, 6, ...new Uint8Array(18));
const LOCK_FILE = { info: LOCK_INFO, packages: {} };
const ENVIRONMENT = {
  // The standard library is in this folder, and not in the zip that Pyodide expects.
  PYTHONPATH: `/lib/python${LOCK_INFO.python.replace(/\.\d+$/, "")}`,
  PYTHONDONTWRITEBYTECODE: "1",
  PYDANTIC_DISABLE_PLUGINS: "1",
};

type Files = [string, Uint8Array][];

/** Pyodide lists the packages that it finds at start, and cannot then make a snapshot. */
const isMetadata = ([path]: Files[number]) => path.includes(".dist-info/");

/** The parts of Emscripten's module that are used here. */
interface Emscripten {
  FS: PyodideAPI["FS"];
  HEAP8: Int8Array;
  API: { restoreSnapshot(snapshot: Uint8Array): unknown };
  preloadedWasm: Record<string, unknown>;
  addRunDependency(name: string): void;
  removeRunDependency(name: string): void;
  growMemory(size: number): void;
  loadWebAssemblyModule(
    code: WebAssembly.Module,
    flags: object,
    name: string,
    scope: object,
  ): unknown;
}

interface Options {
  /** What Python sees as `bridge`, in py_agent/hosts/browser/javascript.py. */
  bridge: object;
  /** What Python sees as the module `js`. */
  jsglobals: object;
  changeWasm?: (wasm: Uint8Array<ArrayBuffer>) => Uint8Array<ArrayBuffer>;
}

/** Python's wasm modules, and those of the libraries that it starts with. */
export const compiled: WebAssembly.Module[] = [];

async function compile(bytes: Uint8Array<ArrayBuffer>) {
  const code = await WebAssembly.compile(bytes);
  compiled.push(code);
  return code;
}

export async function startPython(assets: BootAssets, options: Options) {
  const compilePython = () => inflateBytes(assets.wasm).then(options.changeWasm).then(compile);
  let wasm = compilePython();
  const base = unpackRuntime(assets);
  const app = unpack(assets.app);
  const start = async (snapshot?: Promise<Uint8Array>) => {
    const pyodide = await boot(wasm, base, { jsglobals: options.jsglobals }, snapshot);
    writeFiles(pyodide.FS, [...(await base).filter(isMetadata), ...(await app)]);
    pyodide.pyimport("py_agent.hosts.browser.startup").begin(options.bridge);
    return { pyodide, restored: Boolean(snapshot) };
  };
  try {
    return await start(assets.snapshot && unseal(assets.snapshot, assets.runtime));
  } catch (error) {
    // WebKit has been seen to trap, rarely, in a start that works every other time.
    const hasTrapped = error instanceof WebAssembly.RuntimeError;
    if (!hasTrapped && !assets.snapshot) throw error;
    if (hasTrapped) wasm = compilePython();
    console.warn(`py-agent: starting again, with no snapshot, as ${messageOf(error)}`);
    return start();
  }
}

/** A Python that has imported py-agent and seen nothing else: no agent file, key or page. */
export async function makeSnapshot(assets: BootAssets): Promise<Blob> {
  const config = { jsglobals: {}, _makeSnapshot: true };
  const pyodide = await boot(
    inflateBytes(assets.wasm).then(WebAssembly.compile),
    unpackRuntime(assets),
    config,
  );
  pyodide.runPython("__import__('py_agent.hosts.browser.warm', fromlist=['']).warm_up()");
  return seal(pyodide.makeMemorySnapshot() as Uint8Array<ArrayBuffer>, assets.runtime);
}

async function unpackRuntime({ base, own }: BootAssets): Promise<Files> {
  return (await Promise.all([unpack(base), unpack(own)])).flat();
}

export function writeFiles(fs: PyodideAPI["FS"], files: Files, prefix = "") {
  const folders = new Set<string>();
  for (const [name, bytes] of files) {
    const path = prefix + name;
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) fs.mkdirTree(folder);
    folders.add(folder);
    fs.writeFile(path, bytes, { canOwn: true } as object);
  }
}

async function boot(
  wasm: Promise<WebAssembly.Module>,
  base: Promise<Files>,
  config: object,
  snapshot?: Promise<Uint8Array>,
): Promise<PyodideAPI> {
  // Pyodide only logs a failure in these steps, and would then wait for ever.
  const broken = Promise.withResolvers<never>();
  snapshot?.catch(() => {}); // `install` reports it.
  const prepare = async (module: Emscripten) => {
    module.addRunDependency("py-agent");
    try {
      const files = (await base).filter((file) => !isMetadata(file));
      await install(module, files, snapshot);
      module.removeRunDependency("py-agent");
    } catch (error) {
      broken.reject(error);
    }
  };
  const { fetch } = globalThis;
  const { instantiateStreaming } = WebAssembly;
  globalThis.fetch = async () => new Response(EMPTY_ZIP);
  WebAssembly.instantiateStreaming = (_, imports) => {
    const made = wasm.then(async (module) => ({
      module,
      instance: await WebAssembly.instantiate(module, imports),
    }));
    made.catch(broken.reject);
    return made;
  };
  try {
    const loading = loadPyodide({
      ...config,
      indexURL: NOWHERE,
      packageBaseUrl: NOWHERE,
      lockFileContents: LOCK_FILE,
      env: ENVIRONMENT,
      // Pyodide would wait for the snapshot before it began. `install` swaps in the real one.
      _loadSnapshot: snapshot && new Uint8Array(),
      createPyodideModule: (settings: { preRun: unknown[] }) => {
        settings.preRun.push(prepare);
        return createModule(settings);
      },
    } as never);
    return await Promise.race([loading, broken.promise]);
  } finally {
    globalThis.fetch = fetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  }
}

// Shared libraries are loaded before Python starts, the same way every time, so that they land at
// the addresses which a snapshot remembers.
async function install(module: Emscripten, files: Files, reading?: Promise<Uint8Array>) {
  const flags = { loadAsync: true, nodelete: true, allowUndefined: true };
  const libraries = files.filter(([path]) => path.endsWith(".so"));
  for (const [path, bytes] of libraries) {
    const code = await compile(bytes as Uint8Array<ArrayBuffer>);
    module.preloadedWasm[path] = await module.loadWebAssemblyModule(code, flags, path, {});
  }
  writeFiles(
    module.FS,
    files.map(([path, bytes]) => [path, path.endsWith(".so") ? new Uint8Array() : bytes]),
  );
  const snapshot = await reading;
  if (!snapshot) return;
  if (module.HEAP8.length < snapshot.length) module.growMemory(snapshot.length);
  const { restoreSnapshot } = module.API;
  module.API.restoreSnapshot = () => {
    module.API.restoreSnapshot = restoreSnapshot; // So that the snapshot's bytes can be freed.
    return restoreSnapshot(snapshot);
  };
}
