// Finds how a tool's calls are shown, by the tool's name.
import type { Renderer } from "../../api.ts";
import { nameInPage } from "../../client/tool-names.ts";
import type { Word } from "../words.ts";

/** How one tool's card differs from the usual one. */
export interface ToolCard {
  /** For a call that has no title of its own. The phrase's fields are the call's arguments. */
  title?: Word;
  /** All that the opened card says of a call that succeeded. */
  summary?: Word;
  /** The page's own, with its name for the tool. It goes before all the rest. */
  page?: { name: string; renderer: Renderer };
  /** The agent that the call hands the conversation to. */
  handoff?: string;
  /** Whether a result's `details` are a question and its answer. */
  isQuestion?: boolean;
  /** The argument that is shown as highlighted code. */
  code?: { argument: string; language: string };
  /** The agent that does the call's work. The card has its name, and its thread as the result. */
  subAgent?: string;
  /** Whether its code may call other tools, whose cards are then its thread. */
  makesCalls?: boolean;
  /** Whether the result's `details.tasks` is the conversation's task list. */
  setsTasks?: boolean;
}

/** Undefined for a tool that it does not know. */
export type CardSource = (toolName: string) => ToolCard | undefined;

export type CardRegistry = (toolName: string) => ToolCard;

/** Merges what the sources say of a tool. Where two set the same option, the later one wins. */
export function cardRegistry(...sources: CardSource[]): CardRegistry {
  return (toolName) => Object.assign({}, ...sources.map((source) => source(toolName)));
}

/** From `chat.renderers`, in which `output` is not a tool. */
export function pageCards(renderers: Record<string, Renderer>): CardSource {
  return (toolName) => {
    const name = nameInPage(toolName, Object.keys(renderers));
    const renderer = name && name !== "output" && renderers[name];
    return renderer ? { page: { name, renderer } } : undefined;
  };
}
