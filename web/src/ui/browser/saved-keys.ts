// Stores the visitor's own API keys, each under the origin that it was given for.
import type { AppStorage, StorageArea } from "../../client/storage.ts";

const AREAS: StorageArea[] = ["sessionStorage", "localStorage"];
const KEYS = "keys-v1";
const EXPIRIES = "key-expiries";

export interface SavedKey {
  origin: string;
  /** Empty if the visitor has declined to give one. */
  key: string;
  area: StorageArea;
  /** In milliseconds since 1970. */
  expires?: number;
}

export const areaOf = ({ remember }: { remember?: string }): StorageArea =>
  remember ? "localStorage" : "sessionStorage";

/** Expired keys are deleted. A key that another tab has remembered hides this tab's refusal. */
export function listKeys(storage: AppStorage): SavedKey[] {
  for (const area of AREAS) {
    for (const [origin, expires] of Object.entries(read(storage, area, EXPIRIES))) {
      if (Number(expires) <= Date.now()) write(storage, area, origin);
    }
  }
  const remembered = read(storage, "localStorage", KEYS);
  return AREAS.flatMap((area) =>
    Object.entries(read(storage, area, KEYS)).map(([origin, key]) => ({ origin, key, area })),
  ).filter(({ origin, key }) => key || !remembered[origin]);
}

export function saveKey(storage: AppStorage, { origin, key, area, expires }: SavedKey) {
  deleteKey(storage, origin);
  write(storage, area, origin, key, expires);
}

export function deleteKey(storage: AppStorage, origin: string) {
  for (const area of AREAS) write(storage, area, origin);
}

function read(storage: AppStorage, area: StorageArea, name: string): Record<string, string> {
  try {
    return { ...JSON.parse(storage.get(area, name) ?? "{}") };
  } catch {
    return {};
  }
}

/** What is undefined is removed. */
function write(
  storage: AppStorage,
  area: StorageArea,
  origin: string,
  key?: string,
  expires?: number,
) {
  for (const [name, value] of Object.entries({ [KEYS]: key, [EXPIRIES]: expires })) {
    const json = JSON.stringify({ ...read(storage, area, name), [origin]: value });
    storage.set(area, name, json === "{}" ? null : json);
  }
}
