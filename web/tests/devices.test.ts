// Which devices go without wasm-gc.
import assert from "node:assert/strict";
import { test } from "node:test";
import { needsJsCalls } from "../src/client/devices.ts";

const MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15";
const IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_3 like Mac OS X) AppleWebKit/605.1.15";
const WINDOWS = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36";
const ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36";

function needsThem(userAgent: string, maxTouchPoints: number, wasm = {}) {
  Object.defineProperties(globalThis, {
    navigator: { value: { userAgent, maxTouchPoints }, configurable: true },
    WebAssembly: { value: wasm, configurable: true },
  });
  return needsJsCalls();
}

test("an iPhone, and an iPad that claims to be a Mac, need JavaScript calls until they have JSPI", () => {
  for (const userAgent of [IPHONE, MAC]) {
    assert.equal(needsThem(userAgent, 5), true);
    assert.equal(needsThem(userAgent, 5, { Suspending: class {} }), false);
  }
});

test("a Mac and other touch screens do not", () => {
  assert.equal(needsThem(MAC, 0), false);
  assert.equal(needsThem(WINDOWS, 10), false);
  assert.equal(needsThem(ANDROID, 5), false);
});
