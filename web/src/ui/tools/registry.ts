// Finds how a tool's calls are shown, by the tool's name.
import type { Renderer } from "../../api.ts";
import { nameInPage } from "../../client/tool-names.ts";
import type { CallItem } from "../state/items.ts";
import type { Say } from "../words.ts";

/** How one tool's card differs from the usual one. */
export interface ToolCard {
  /** Draws something else in the card's place. Undefined leaves the usual card. */
  render?(call: CallItem, context: { say: Say; isNested: boolean }): unknown;
  /** The page's own, with its name for the tool. It goes before all the rest. */
  page?: { name: string; renderer: Renderer };
  /** Picks the heading's hint from the lines of the first text argument. By default, the first. */
  hintLine?(lines: string[]): string | undefined;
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
