// Describes a chart's bound inputs, for the page to build.
import type { Binding } from "../protocol.ts";
import type { Loose, View } from "./view.ts";

const MOST_INPUTS = 20;
const MOST_OPTIONS = 500;

const text = (value: unknown) => String(value).slice(0, 200);

/** An expression can give a signal a value that cannot be sent, such as a scale. */
function sendable(value: unknown) {
  try {
    return structuredClone(value);
  } catch {
    return null;
  }
}

export function bindingsOf(view: View, compiled: Loose): Binding[] {
  const bound: Loose[] = (compiled.signals ?? []).filter(({ bind }: Loose) => bind?.input);
  return bound.slice(0, MOST_INPUTS).map(({ name, bind, value: initial }) => {
    // Much as Vega's own defaults for a slider.
    const max = Number(bind.max ?? Math.max(100, Number(initial) || 0));
    const min = Number(bind.min ?? Math.min(0, max, Number(initial) || 0));
    const options: unknown[] = Array.isArray(bind.options) ? bind.options : [];
    // Altair names a parameter itself, and Vega-Lite adds the field's name to that.
    const plainName = name.replace(/^param_[\da-f]+_/, "").replaceAll("_", " ");
    return {
      signal: name,
      input: text(bind.input),
      label: text(bind.name ?? "").trim() || text(plainName),
      value: sendable(view.signal(name)),
      options: options
        .slice(0, MOST_OPTIONS)
        .map((value, at) => ({ label: text(bind.labels?.[at] ?? value ?? "–"), value })),
      min,
      max,
      step: Number(bind.step) || 10 ** Math.round(Math.log10((max - min) / 100)),
    };
  });
}
