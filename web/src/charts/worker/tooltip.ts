// Finds a tooltip near the pointer, and turns its value into rows of text.
import type { ChartEvent, TooltipRows } from "../protocol.ts";
import { marksOf, type View } from "./view.ts";

const MOST_ROWS = 16;
const LONGEST_TEXT = 200;

/** Vega needs a direct hit, which is hard on a line or a small point, and harder with a finger. */
export function nearestTooltip(view: View, { clientX, clientY, pointerType }: ChartEvent): unknown {
  let least = pointerType === "touch" ? 28 : 16;
  let tooltip: unknown;
  for (const { mark, x, y } of marksOf(view)) {
    if (!["symbol", "line", "trail", "area"].includes(mark.marktype)) continue;
    for (const item of mark.items) {
      const distance = Math.hypot(x + item.x - clientX, y + item.y - clientY);
      if (item.tooltip && distance < least) [least, tooltip] = [distance, item.tooltip];
    }
  }
  return tooltip;
}

export function rowsOf(tooltip: unknown): TooltipRows {
  if (tooltip === undefined || tooltip === null || tooltip === "") return [];
  const isTable = typeof tooltip === "object" && !(tooltip instanceof Date);
  const rows = isTable ? Object.entries(tooltip) : [["", tooltip]];
  const text = (value: unknown) => String(value).slice(0, LONGEST_TEXT);
  return rows.slice(0, MOST_ROWS).map(([name, value]) => [text(name), text(value)]);
}
