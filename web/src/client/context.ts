// Encodes the context that a page gives its agent.
import { failure, messageOf } from "../protocol.ts";

export function contextAsJson(context: unknown): string {
  try {
    return JSON.stringify(context) ?? "null";
  } catch (error) {
    throw failure("usage", `context must be JSON: ${messageOf(error)}`);
  }
}
