// Calls the methods of py_agent/hosts/browser/rpc/, through the channel to the agent worker.
import type { Channel } from "../channel.ts";
import type { ConversationMethods } from "../methods.ts";
import type { WorkerApi } from "../protocol.ts";
import { failure, messageOf } from "../protocol.ts";

/** The handle of the runtime. Each open conversation has one of its own. */
export const RUNTIME = 0;

type Methods<T> = { [Name in keyof T]: (...args: never[]) => unknown };

export type PythonCalls<T extends Methods<T>> = Pick<PythonObject<T>, "call">;
export type ConversationCalls = PythonCalls<ConversationMethods> & { cancelRun(): void };

export class PythonObject<T extends Methods<T>> {
  constructor(
    private worker: Channel<WorkerApi>,
    private handle: number,
  ) {}

  async call<Name extends keyof T & string>(
    name: Name,
    args: Parameters<T[Name]>,
    attachments: File[] = [],
  ): Promise<ReturnType<T[Name]>> {
    const json = JSON.stringify(args);
    const answer = await this.worker.call("python", this.handle, name, json, attachments);
    return (typeof answer === "string" ? JSON.parse(answer) : answer) as ReturnType<T[Name]>;
  }
}

export function contextAsJson(context: unknown): string {
  try {
    return JSON.stringify(context) ?? "null";
  } catch (error) {
    throw failure("usage", `context must be JSON: ${messageOf(error)}`);
  }
}
