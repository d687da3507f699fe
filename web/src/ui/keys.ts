// The visitor's own API keys, each tied to the origin that it was given for.
import type { GetApiKey, KeyRequest } from "../api.ts";
import type { Memory, Place } from "./memory.ts";

const PLACES: Place[] = ["sessionStorage", "localStorage"];

export class Keys {
  memory?: Memory;
  /** The origins that the visitor is being asked about. */
  readonly asking = new Map<string, PromiseWithResolvers<string | null>>();
  /** Where this run last looked for a key of the visitor's. */
  lastOrigin?: string;
  #changed: () => void;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  async find(request: KeyRequest, pages?: GetApiKey | null) {
    const given = await pages?.(request);
    const { origin, required } = request;
    this.lastOrigin = given ? undefined : origin;
    const kept = this.list().find((each) => each.origin === origin)?.key;
    return given || kept || (required ? this.ask(origin) : null);
  }

  /** Resolves to null if the question is dismissed. */
  ask(origin: string) {
    const answer = this.asking.get(origin) ?? Promise.withResolvers<string | null>();
    this.asking.set(origin, answer);
    this.#changed();
    return answer.promise;
  }

  give(origin: string, key: string, remember: boolean) {
    this.forget(origin);
    const place = remember ? "localStorage" : "sessionStorage";
    this.#write(place, { ...this.#read(place), [origin]: key });
    this.asking.get(origin)?.resolve(key);
    this.asking.delete(origin);
  }

  dismiss() {
    for (const answer of this.asking.values()) answer.resolve(null);
    this.asking.clear();
    this.#changed();
  }

  forget(origin: string) {
    for (const place of PLACES) this.#write(place, { ...this.#read(place), [origin]: undefined });
  }

  list() {
    return PLACES.flatMap((place) =>
      Object.entries(this.#read(place)).map(([origin, key]) => ({ origin, key, place })),
    );
  }

  #read(place: Place): Record<string, string> {
    try {
      return { ...JSON.parse(this.memory?.get(place, "keys-v1") ?? "{}") };
    } catch {
      return {};
    }
  }

  #write(place: Place, keys: Record<string, string | undefined>) {
    const json = JSON.stringify(keys);
    this.memory?.set(place, "keys-v1", json === "{}" ? null : json);
    this.#changed();
  }
}
