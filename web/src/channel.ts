// The one RPC layer: calls between the page and a worker. client/isolation.ts guards one that is not trusted.
import type { PyAgentError } from "./api.ts";
import { failure, kindOf, messageOf } from "./protocol.ts";

// biome-ignore lint/suspicious/noExplicitAny: any method's arguments
type Api = Record<string, (...args: any[]) => unknown>;
export type Packet =
  | { method: string; args: unknown[]; id?: number }
  | { id: number; value?: unknown; error?: string; kind?: PyAgentError["kind"] };

export interface Endpoint {
  postMessage(message: unknown, transfer: Transferable[]): void;
  onmessage: ((event: MessageEvent) => unknown) | null;
}

export class Channel<Remote extends Api> {
  private waiting = new Map<number, PromiseWithResolvers<unknown>>();
  private lastId = 0;
  private closedBy?: Error;

  constructor(
    private endpoint: Endpoint,
    private local: Api,
  ) {
    endpoint.onmessage = (event) => this.receive(event.data);
  }

  /** Whether a call is waiting for its answer. */
  get isAwaited() {
    return this.waiting.size > 0;
  }

  call<M extends keyof Remote & string>(method: M, ...args: Parameters<Remote[M]>) {
    if (this.closedBy) return Promise.reject(this.closedBy);
    const answer = Promise.withResolvers<unknown>();
    this.waiting.set(++this.lastId, answer);
    this.post({ method, args, id: this.lastId });
    return answer.promise as Promise<Awaited<ReturnType<Remote[M]>>>;
  }

  tell<M extends keyof Remote & string>(method: M, ...args: Parameters<Remote[M]>) {
    this.post({ method, args });
  }

  /** Rejects every call that is still waiting, and every later one. */
  close(error: Error) {
    this.closedBy = error;
    for (const answer of this.waiting.values()) answer.reject(error);
    this.waiting.clear();
  }

  private post(packet: Packet) {
    const values = "args" in packet ? packet.args : [packet.value];
    const moved = values.filter(
      (each) => each instanceof MessagePort || each instanceof ArrayBuffer,
    );
    this.endpoint.postMessage(packet, moved);
  }

  private async receive(packet: Packet) {
    if (!("method" in packet)) {
      const answer = this.waiting.get(packet.id);
      this.waiting.delete(packet.id);
      if (packet.error === undefined) answer?.resolve(packet.value);
      else if (packet.kind) answer?.reject(failure(packet.kind, packet.error));
      else answer?.reject(new Error(packet.error));
    } else if (packet.id === undefined) {
      this.local[packet.method]?.(...packet.args);
    } else {
      try {
        this.post({ id: packet.id, value: await this.local[packet.method]?.(...packet.args) });
      } catch (error) {
        this.post({ id: packet.id, error: messageOf(error), kind: kindOf(error) });
      }
    }
  }
}
