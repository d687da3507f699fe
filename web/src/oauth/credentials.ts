// Stores the visitor's credential for each server, for this tab or on this device.
import type { AppStorage, StorageArea } from "../client/storage.ts";

const AREAS: StorageArea[] = ["sessionStorage", "localStorage"];
const ITEM = "mcp-sign-ins-v1";

/** A request that revokes a token. */
interface Revocation {
  url: string;
  headers: Record<string, string>;
  body: string;
}

/** What the page reads of `Credential` in py_agent/hosts/oauth/tokens.py, and adds to it. */
export interface Credential {
  access_token: string;
  revocation: Revocation | null;
  /** For tokens of a narrower scope. Revoking those at once could end the whole grant. */
  superseded?: Revocation[];
}

export const revocationsOf = ({ revocation, superseded = [] }: Credential) =>
  revocation ? [revocation, ...superseded] : superseded;

export class Credentials {
  constructor(private storage: AppStorage) {}

  /** By the server's URL. This tab's own hides one that another tab has remembered since. */
  all() {
    const found = AREAS.toReversed().flatMap((area) =>
      Object.entries(this.#read(area)).map(
        ([server, credential]) => [server, { credential, area }] as const,
      ),
    );
    return new Map(found);
  }

  /** Null removes it. */
  set(area: StorageArea, server: string, credential: Credential | null) {
    const json = JSON.stringify({ ...this.#read(area), [server]: credential ?? undefined });
    this.storage.set(area, ITEM, json === "{}" ? null : json);
  }

  /** From both areas. Returns what was there. */
  delete(server: string) {
    return AREAS.flatMap((area) => {
      const credential = this.#read(area)[server];
      this.set(area, server, null);
      return credential ?? [];
    });
  }

  #read(area: StorageArea): Record<string, Credential> {
    try {
      return { ...JSON.parse(this.storage.get(area, ITEM) ?? "{}") };
    } catch {
      return {};
    }
  }
}
