// What the page and the charts' worker say to each other: one request, and then its reply.

/** CSS colours, and a font family. */
export interface Theme {
  background: string;
  text: string;
  quiet: string;
  line: string;
  font: string;
}

/** The room that a chart has, in CSS pixels, and how it should look there. */
export interface Surface {
  width: number;
  pixelRatio: number;
  theme: Theme;
}

/** A pointer or wheel event, as Vega reads it. Its position is from the canvas's corner. */
export interface ChartEvent {
  type: string;
  clientX: number;
  clientY: number;
  pointerType?: string;
  deltaY?: number;
  [property: string]: unknown;
}

/** What the visitor has done. `values` are those of bound inputs, by signal. */
export interface Changes {
  events: ChartEvent[];
  values: Record<string, unknown>;
}

export interface Request extends Changes {
  id: number;
  /** Starts the chart anew from this JSON. */
  draw?: Surface & { spec: string };
}

/** An input that a specification binds to a signal. */
export interface Binding {
  signal: string;
  input: string;
  label: string;
  value: unknown;
  options: { label: string; value: unknown }[];
  min?: number;
  max?: number;
  step?: number;
}

export type TooltipRows = [name: string, value: string][];

/** A chart as it now is. A specification chose every text here, so none is trusted. */
export interface Frame {
  /** Absent if the picture has not changed. */
  bitmap?: ImageBitmap;
  width: number;
  title: string;
  description: string;
  tooltip: TooltipRows;
  cursor: string;
  bindings: Binding[];
  canDrag: boolean;
  canZoom: boolean;
}

export type Problem = "chartFailed" | "chartRemote" | "chartEmpty" | "chartTooLarge";

/** Has neither if the worker no longer holds the chart, which must then be drawn anew. */
export interface Reply {
  frame?: Frame;
  failure?: { problem: Problem; reason: string };
}

/** Its `problem` is for the visitor, and its message for the console. */
export class ChartError extends Error {
  constructor(
    readonly problem: Problem,
    reason: string,
    /** Whether the worker had to be ended, which a busy device may also cause. */
    readonly isLate = false,
  ) {
    super(reason);
  }
}
