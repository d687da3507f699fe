// Gives a specification the chat's colours and font, and defaults that suit its width.
import { mergeConfig } from "vega";
import type { Surface } from "../protocol.ts";
import { type Loose, markTypeOf } from "./view.ts";

export const LABEL_SIZE = 12;
export const TITLE_SIZE = 14;
export const PADDING = 4;

/** `defaults` yield to the specification's own `config`. The theme's colours do not. */
export function applyTheme(spec: Loose, { theme, width }: Surface, defaults: Loose) {
  const { background, text, quiet, line } = theme;
  const sizes = { labelFontSize: LABEL_SIZE, titleFontSize: LABEL_SIZE, titleFontWeight: 600 };
  const usual: Loose = {
    // The page's web fonts do not reach a worker.
    font: `${theme.font}, system-ui, sans-serif`,
    mark: { tooltip: true },
    text: { color: text, fontSize: LABEL_SIZE },
    rule: { color: text },
    selection: { interval: { mark: { fill: text, fillOpacity: 0.1, stroke: quiet } } },
    axis: { ...sizes, titlePadding: 8, labelSeparation: 6 },
    axisY: { labelLimit: Math.min(185, width * 0.38) },
    legend: sizes,
    header: sizes,
    title: { fontSize: TITLE_SIZE, fontWeight: 600, anchor: "start", offset: 12 },
  };
  const words = { labelColor: quiet, titleColor: text };
  const colours: Loose = {
    view: { stroke: null },
    axis: { ...words, domainColor: quiet, tickColor: quiet, gridColor: line },
    legend: { ...words, symbolBaseStrokeColor: quiet, gradientStrokeColor: line },
    header: { labelColor: text, titleColor: text },
    title: { color: text, subtitleColor: quiet, limit: width - 2 * PADDING },
  };
  spec.config = mergeConfig(usual, defaults, spec.config ?? {}, colours);
  Object.assign(spec, { background, padding: PADDING, autosize: "pad" });
}

const palette = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;

/** Black, or a grey that is nearly so, in any spelling. */
function isInk(colour: unknown) {
  palette.fillStyle = "white";
  palette.fillStyle = String(colour);
  return /^#([0-4]\w){3}$/.test(palette.fillStyle);
}

/** Ink would be lost on a dark background. Text on a heatmap is read against its cells. */
export function replaceInk(layers: Loose[], { theme }: Surface) {
  const hasCells = layers.some(
    (layer) => markTypeOf(layer) === "rect" && layer.encoding?.color?.field,
  );
  for (const layer of layers) {
    const { mark, encoding } = layer;
    if (hasCells && markTypeOf(layer) === "text") {
      layer.mark = { type: "text", color: "black", ...(typeof mark === "object" && mark) };
    } else if (isInk(theme.background)) {
      for (const channel of ["color", "fill", "stroke"]) {
        if (isInk(mark?.[channel])) mark[channel] = theme.text;
        const { value, condition } = encoding?.[channel] ?? {};
        // A condition picks black for its contrast with another mark.
        if (isInk(value) && !condition) encoding[channel].value = theme.text;
      }
    }
  }
}
