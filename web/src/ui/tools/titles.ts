// What a visitor reads in place of the name of a tool, an argument or an agent.
import type { Say } from "../words.ts";
import type { CardRegistry } from "./registry.ts";

export interface NamedCall {
  name: string;
  arguments?: Record<string, unknown>;
  title?: string;
  host?: string;
}

const LONGEST_VALUE = 80;

/** "due_date", "dueDate" and "due.date" all become "Due date". */
export function inWords(name: string) {
  const words = name
    .replace(/[A-Z](?=[a-z])/g, (initial) => ` ${initial.toLowerCase()}`)
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[\s_.-]+/g, " ")
    .replace(/\b(id|url)\b/g, (initials) => initials.toUpperCase())
    .trim();
  return words.charAt(0).toUpperCase() + words.slice(1) || name;
}

export const agentInWords = (name: string) => name.replaceAll("_", " ");

/** Its tool's own title, or a built-in one. Undefined if it has neither. */
export function ownTitle(say: Say, cardFor: CardRegistry, call: NamedCall) {
  if (call.title) return call.title;
  const { title, subAgent, handoff } = cardFor(call.name);
  if (subAgent) return say("askAgent", { name: agentInWords(subAgent) });
  if (handoff) return say("handOver", { name: agentInWords(handoff) });
  if (!title) return undefined;
  const values = call.arguments ?? {};
  // An author's tool may have a built-in one's name, and other arguments.
  const fields = [...say(title).matchAll(/\{(\w+)\}/g)].map(([, name = ""]) => name);
  if (!fields.every((name) => typeof values[name] === "string")) return undefined;
  return say(title, Object.fromEntries(fields.map((name) => [name, short(`${values[name]}`)])));
}

export function titleOf(say: Say, cardFor: CardRegistry, call: NamedCall) {
  const title = ownTitle(say, cardFor, call) ?? inWords(cardFor(call.name).page?.name ?? call.name);
  return revealHidden(title);
}

const short = (text: string) =>
  text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE - 1)}…` : text;

/** Spells out the characters that would reorder what is shown, or hide in it. */
export function revealHidden(text: string) {
  return text.replace(
    /[\u200b\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16)}`,
  );
}
