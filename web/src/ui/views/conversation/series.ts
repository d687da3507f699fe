// Folds a long series of steps into one line.
import { when } from "lit/directives/when.js";
import { html } from "lit/html.js";
import { toggleSeries } from "../../actions/cards.ts";
import type { CallItem, Item, TextItem } from "../../state/items.ts";
import { isRunning } from "../../state/state.ts";
import { icon } from "../icons.ts";
import type { View } from "../view.ts";
import { isPlainStep, isUnseen } from "./tool-card.ts";

type Step = CallItem | TextItem;

/** A series with fewer calls than this is not worth folding. */
const FEWEST_FOLDED = 4;
/** Of the calls that run side by side. */
const MOST_SHOWN_RUNNING = 5;

export interface Folding {
  /** Each long series, by its first step. */
  series: Map<Item, Step[]>;
  /** The steps whose own line is not drawn. */
  hidden: Set<Item>;
}

export function foldingOf(view: View, items: Item[], isNested: boolean): Folding {
  const folding: Folding = { series: new Map(), hidden: new Set() };
  let steps: Step[] = [];
  const end = (isLatest: boolean) => {
    if (steps[0] && callsIn(steps).length >= FEWEST_FOLDED) {
      folding.series.set(steps[0], steps);
      for (const step of hiddenOf(steps, isLatest)) folding.hidden.add(step);
    }
    steps = [];
  };
  for (const item of items) {
    if (item.kind === "tool_call" && isUnseen(view, item, isNested)) continue;
    const isStep = item.kind === "tool_call" ? isPlainStep(view, item) : item.kind === "thinking";
    if (isStep) steps.push(item as Step);
    else end(false);
  }
  end(isRunning(view.state));
  return folding;
}

const callsIn = (steps: Step[]) => steps.filter((step) => step.kind === "tool_call");

const isOpen = (steps: Step[]) => steps.some(({ isSeriesOpen }) => isSeriesOpen);

/** What is under way stays in view, and so does a card that the visitor is reading. */
function hiddenOf(steps: Step[], isLatest: boolean) {
  if (isOpen(steps)) return [];
  const running = callsIn(steps).filter(({ status }) => status === "running");
  const shown: (Step | undefined)[] = running.slice(0, MOST_SHOWN_RUNNING);
  if (isLatest && !running.length) shown.push(steps.at(-1));
  return steps.filter((step) => !step.expanded && !shown.includes(step));
}

export function seriesLine({ store, say, formats }: View, steps: Step[]) {
  const calls = callsIn(steps);
  const failed = calls.filter(({ status }) => status === "error").length;
  return html`<button type="button" class="series" part="steps" aria-expanded=${isOpen(steps)} @click=${() => toggleSeries(store, steps)}>
    <bdi>${say("steps", { count: formats.number(calls.length) })}</bdi>
    ${when(failed, () => html`· <bdi>${say("stepsFailed", { count: formats.number(failed) })}</bdi>`)}${icon("chevron")}
  </button>`;
}
