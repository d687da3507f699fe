// One live chart in the worker: paints it, and plays the visitor's events and inputs on it.
import * as vega from "vega";
import {
  type Changes,
  ChartError,
  type ChartEvent,
  type Frame,
  type Surface,
} from "../protocol.ts";
import { bindingsOf } from "./bindings.ts";
import { readDatesFor } from "./dates.ts";
import { fit } from "./fit.ts";
import { nearestTooltip, rowsOf } from "./tooltip.ts";
import { itemsOf, type Loose, marksOf, type View, widthOf } from "./view.ts";

/** Every browser can make a canvas this large. */
const MOST_PIXELS = 4096 * 4096;
const LONGEST_SIDE = 16_384;
/** Older specifications listen for these. */
const MOUSE_EVENTS: Loose = { pointerdown: "mousedown", pointerup: "mouseup" };

const { CanvasHandler, CanvasRenderer, renderModule } = vega as Loose;
/** The device's, and so the same for every chart. */
let pixelRatio = 2;

/** Paints at the screen's resolution, and notes that it has. */
class Renderer extends CanvasRenderer {
  resize(width: number, height: number, origin: number[]) {
    const fits = (ratio: number) =>
      width * height * ratio ** 2 <= MOST_PIXELS && Math.max(width, height) * ratio <= LONGEST_SIDE;
    const ratio = [pixelRatio, 2].find(fits);
    if (!ratio) throw new ChartError("chartTooLarge", `It is ${width} by ${height} pixels.`);
    return super.resize(width, height, origin, ratio);
  }

  render(...args: unknown[]) {
    this.hasPainted = true;
    return super.render(...args);
  }
}
renderModule("offscreen", { headless: Renderer, handler: CanvasHandler });

/** Lives until its width or theme changes, or newer charts take its place. */
export class Chart {
  #tooltip: unknown;
  #title: string;
  #description: string;

  static async draw(json: string, surface: Surface) {
    const spec = JSON.parse(json);
    if (spec?.usermeta?.tooLarge) throw new ChartError("chartTooLarge", "It was not stored.");
    pixelRatio = surface.pixelRatio;
    readDatesFor(json);
    const { view, compiled } = await fit(json, surface);
    const hasData = marksOf(view).some(
      ({ mark }) => mark.role === "mark" && /marks$/.test(mark.name) && mark.items.length,
    );
    // An input may yet bring some in.
    if (!hasData && !bindingsOf(view, compiled).length) {
      throw new ChartError("chartEmpty", "It has no marks. Check its data and its fields' names.");
    }
    return new Chart(view, compiled, spec);
  }

  private constructor(
    private view: View & Loose,
    private compiled: Loose,
    spec: Loose,
  ) {
    view.tooltip((_handler, _event, _item, value) => {
      this.#tooltip = value;
    });
    view.renderer("offscreen" as vega.Renderers).initialize();
    // With no element to look in, the handler has no canvas to find marks with.
    view._handler._canvas = view._renderer.canvas();

    const textOf = (text: unknown) => [text ?? []].flat().join(" ");
    const texts = (role: string) => itemsOf(view, role).map(({ text }) => textOf(text));
    const guides = new Set([...texts("axis-title"), ...texts("legend-title")]);
    const marks = marksOf(view).filter(({ mark }) => mark.role === "mark");
    // Vega-Lite describes each item, which must do for a chart with no words of its own.
    const example = marks.find(({ mark }) => mark.items[0]?.description)?.mark.items[0];
    this.#title = textOf(spec.title?.text ?? spec.title).slice(0, 200);
    const parts = [this.#title, textOf(spec.description), [...guides].join(", ")];
    const description = parts.filter(Boolean).join(". ") || textOf(example?.description);
    this.#description = description.slice(0, 500);
  }

  async update({ events, values }: Changes): Promise<Frame> {
    const { view, compiled } = this;
    for (const { signal, value } of bindingsOf(view, compiled)) {
      const isChanged = Object.hasOwn(values, signal) && values[signal] !== value;
      if (isChanged) view.signal(signal, values[signal]).resize();
    }
    await view.settle();
    for (const event of events) {
      this.#play(event);
      await view.settle();
    }
    const renderer = view._renderer;
    const bitmap = renderer.hasPainted ? await createImageBitmap(renderer.canvas()) : undefined;
    renderer.hasPainted = false;
    return {
      bitmap,
      width: widthOf(view),
      title: this.#title,
      description: this.#description,
      tooltip: rowsOf(this.#tooltip),
      cursor: String(view._handler._active?.cursor ?? ""),
      bindings: bindingsOf(view, compiled),
      canDrag: view.listensFor(/^window:(pointer|mouse)move/),
      canZoom: view.listensFor(/:wheel/),
    };
  }

  #play(event: ChartEvent) {
    const handler = this.view._handler;
    const isMove = event.type === "pointermove";
    if (isMove) this.#tooltip = undefined;
    for (const type of [event.type, MOUSE_EVENTS[event.type]].filter(Boolean)) {
      const copy = { ...event, type, preventDefault() {}, stopPropagation() {} };
      if (handler[type]) handler[type](copy);
      else handler.fire(type, copy);
    }
    if (isMove) this.#tooltip ??= nearestTooltip(this.view, event);
  }
}
