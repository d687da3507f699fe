// Runs a Vega-Lite specification in Vega, with no DOM, no timers, no eval and no network.
import * as vega from "vega";
import { expressionInterpreter } from "vega-interpreter";
import { compile, type TopLevelSpec } from "vega-lite";
import { ChartError } from "../protocol.ts";

/** A part of a specification, or of Vega's scene graph. */
// biome-ignore lint/suspicious/noExplicitAny: Vega's types cover neither untrusted JSON nor its scene
export type Loose = Record<string, any>;

const MOST_GENERATED_ROWS = 200_000;

/** Of one layer of a specification. */
export const markTypeOf = ({ mark }: Loose) => mark?.type ?? mark;

const refuse = () => Promise.reject(new Error("A chart fetches nothing."));
const loader = { load: refuse, sanitize: refuse, http: refuse, file: refuse };

// Work that a timer starts would fall outside any request, and be blamed on another chart.
(vega as Loose).EventStream.prototype.debounce = function () {
  return this;
};

/** The types of the events that each view listens for, such as "window:pointermove". */
const listened = new WeakMap<object, Set<string>>();

export class View extends vega.View {
  /** Vega calls this from its constructor, before any field of a subclass exists. */
  events(source: string, type: string, filter?: (event: unknown) => boolean) {
    listened.set(this, (listened.get(this) ?? new Set<string>()).add(`${source}:${type}`));
    // The page captures the pointer in a drag, so the canvas hears all that a window would.
    if (source === "view" || source === "window") return super.events("view", type, filter);
    return new (vega as Loose).EventStream();
  }

  listensFor(type: RegExp) {
    return [...(listened.get(this) ?? [])].some((each) => type.test(each));
  }

  /** Vega only logs what goes wrong in a run. */
  async settle() {
    await this.runAsync();
    if (this.failure) throw this.failure;
  }

  declare failure?: unknown;

  error(error: unknown) {
    this.failure ??= error;
    return this;
  }
}

/** Lays a chart out, but does not paint it. */
export async function layOut(spec: Loose): Promise<{ view: View; compiled: Loose }> {
  const logger = vega.logger(vega.None);
  const compiled = compile(spec as TopLevelSpec, { logger }).spec;
  check(compiled);
  const runtime = vega.parse(compiled, undefined, { ast: true });
  const view = new View(runtime, { expr: expressionInterpreter, loader, logger, hover: true });
  await view.settle();
  return { view, compiled };
}

function check({ type, data = [], marks = [] }: Loose) {
  if (type === "image") throw new ChartError("chartRemote", "It has an image mark.");
  for (const { url, transform = [] } of data) {
    if (url !== undefined) throw new ChartError("chartRemote", "Its data is a URL.");
    for (const { type, start, stop, step } of transform) {
      // This would fill the memory well before the deadline.
      if (type === "sequence" && (stop - start) / (step || 1) > MOST_GENERATED_ROWS) {
        throw new ChartError("chartTooLarge", "Its sequence is too long.");
      }
    }
  }
  marks.forEach(check);
}

export interface Placed {
  mark: Loose;
  /** The origin of its items, on the canvas. */
  x: number;
  y: number;
}

/** Every mark of a view, those of its axes and legends among them. */
export function marksOf(view: View): Placed[] {
  const { left, top } = view.padding() as Loose;
  const [x, y] = view.origin();
  const found = [{ mark: (view.scenegraph() as Loose).root, x: x + left, y: y + top }];
  for (const { mark, x, y } of found) {
    for (const group of mark.marktype === "group" ? mark.items : []) {
      const origin = { x: x + (group.x ?? 0), y: y + (group.y ?? 0) };
      for (const inner of group.items) found.push({ mark: inner, ...origin });
    }
  }
  return found;
}

export const itemsOf = (view: View, role: string): Loose[] =>
  marksOf(view).flatMap(({ mark }) => (mark.role === role ? mark.items : []));

/** In CSS pixels, with its axes, legends and padding. */
export function widthOf(view: View): number {
  const { left, right } = view.padding() as Loose;
  return (view as Loose)._viewWidth + left + right;
}
