// A chart on the page: shows what the worker draws, and tells the worker what has changed.
import { make } from "../dom.ts";
import { enqueue, watchGestures } from "./gestures.ts";
import { buildInput, type Input } from "./inputs.ts";
import {
  ChartError,
  type ChartEvent,
  type Frame,
  type Problem,
  type Surface,
  type TooltipRows,
} from "./protocol.ts";
import { type Ask, release, retain, takeTurn } from "./sandbox.ts";
import styles from "./styles.css";
import { markUnfinished, wasUnfinished, whileMarked } from "./unfinished.ts";

export interface ChartHost {
  say(word: Problem | "chart" | "chartSave" | "retry", values?: Record<string, string>): string;
  download(data: Blob, name: string): void;
}

/** py_agent/toolkit/charts.py has the same limit, in characters, which may be two units each. */
const MOST_UNITS = 2 * 1_000_000;
const RESIZE_PAUSE_MS = 100;
const TOOLTIP_GAP = 14;

const sheet = new CSSStyleSheet();
sheet.replaceSync(styles);
let lastId = 0;

/** Holds the last picture, so it outlives the worker. It uses the worker only while connected. */
export class ChartElement extends HTMLElement {
  #id = ++lastId;
  #spec = "";
  #host!: ChartHost;
  #canvas = make("canvas", { role: "img" });
  #scroller = make("div", { className: "scroller", role: "group" }, this.#canvas);
  #tooltip = make("div", { className: "tooltip", role: "tooltip", hidden: true });
  #footer = make("div", { className: "footer" });
  #body = make("div", { className: "body" });
  /** Has the theme's colours, and a transition that tells of any change to them. */
  #probe = make("div", { className: "probe" });
  #sizes = new ResizeObserver(() => this.#onResize());
  #resizeTimer?: ReturnType<typeof setTimeout>;
  #connection?: AbortController;

  #frame?: Frame;
  #inputs?: Input[];
  /** The `Surface` that the picture is for, as JSON. */
  #drawnFor = "";
  #events: ChartEvent[] = [];
  #values: Record<string, unknown> = {};
  /** Where a tooltip is wanted, if one is. */
  #pointer?: ChartEvent;
  #isStale = false;
  #isUpdating = false;
  #hasFailed = false;

  setUp(spec: string, host: ChartHost) {
    [this.#spec, this.#host] = [spec, host];
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#probe, this.#body);
    this.#probe.ontransitionend = () => this.#update();
    this.#scroller.onscroll = () => this.#hideTooltip();
    const canZoom = () => Boolean(this.#frame?.canZoom);
    watchGestures(this.#canvas, canZoom, (event) => this.#onEvent(event));
    if (spec.length > MOST_UNITS) this.#showProblem("chartTooLarge", false);
    else if (wasUnfinished(spec)) this.#showProblem("chartTooLarge", true);
  }

  connectedCallback() {
    if (!this.#hasFailed) retain(this);
    this.#sizes.observe(this);
    this.#connection = new AbortController();
    const options = { signal: this.#connection.signal, capture: true };
    addEventListener("pointerdown", () => this.#hideTooltip(), options);
    addEventListener("keydown", ({ key }) => key === "Escape" && this.#hideTooltip(), options);
  }

  disconnectedCallback() {
    release(this);
    this.#sizes.disconnect();
    this.#connection?.abort();
    clearTimeout(this.#resizeTimer);
  }

  #onResize() {
    clearTimeout(this.#resizeTimer);
    this.#resizeTimer = setTimeout(() => this.#update(), this.#frame ? RESIZE_PAUSE_MS : 0);
  }

  #onEvent(event: ChartEvent) {
    const isHover = event.type === "pointermove" && event.pointerType !== "touch" && !event.buttons;
    if (isHover || event.type === "click") this.#pointer = event;
    else this.#hideTooltip();
    enqueue(this.#events, event);
    this.#update(true);
  }

  #surface(): Surface {
    const style = getComputedStyle(this.#probe);
    const theme = {
      background: style.backgroundColor,
      text: style.color,
      quiet: style.borderTopColor,
      line: style.borderBottomColor,
      font: style.fontFamily,
    };
    const pixelRatio = Math.min(Math.max(2, Math.ceil(devicePixelRatio)), 3);
    return { width: this.clientWidth, pixelRatio, theme };
  }

  /** Catches up with the visitor, the width and the theme, one request at a time. */
  async #update(hasInput = false) {
    this.#isStale ||= hasInput || JSON.stringify(this.#surface()) !== this.#drawnFor;
    if (this.#isUpdating) return;
    this.#isUpdating = true;
    while (this.#isStale && !this.#hasFailed && this.clientWidth) {
      await takeTurn(this, (ask) => this.#exchange(ask)).catch((error) => this.#onFailure(error));
    }
    this.#isUpdating = false;
  }

  async #exchange(ask: Ask) {
    const surface = this.#surface();
    if (!surface.width) return;
    this.#isStale = false;
    const [spec, wanted] = [this.#spec, JSON.stringify(surface)];
    const request = { id: this.#id, events: this.#events.splice(0), values: this.#values };
    this.#values = {};
    let frame = wanted === this.#drawnFor ? await ask(request) : undefined;
    if (!frame) {
      const earlier = this.#frame?.bindings.map(({ signal, value }) => [signal, value]) ?? [];
      const values = { ...Object.fromEntries(earlier), ...request.values };
      const draw = { ...surface, spec };
      frame = await whileMarked(spec, () => ask({ ...request, values, draw }));
    }
    this.#drawnFor = wanted;
    if (frame) this.#show(frame, surface);
  }

  #show(frame: Frame, surface: Surface) {
    const [canvas, { bitmap }] = [this.#canvas, frame];
    this.#frame = frame;
    if (bitmap) {
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
      canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
      canvas.style.width = `${frame.width}px`;
      bitmap.close();
    }
    const scrolls = frame.width > surface.width;
    canvas.ariaLabel = this.#host.say("chart", { description: frame.description });
    // Any other cursor could name a URL.
    canvas.style.cursor = /^[a-z-]+$/.test(frame.cursor) ? frame.cursor : "";
    canvas.classList.toggle("drags", frame.canDrag && !scrolls);
    this.#scroller.tabIndex = scrolls ? 0 : -1;
    this.#scroller.ariaLabel = frame.title || null;
    this.#showInputs(frame);
    if (!this.#scroller.parentNode) {
      this.#body.replaceChildren(this.#scroller, this.#tooltip, this.#footer);
    }
    this.#showTooltip(frame.tooltip);
  }

  #showInputs({ bindings }: Frame) {
    if (!this.#inputs) {
      this.#inputs = bindings.map((binding) =>
        buildInput(binding, (value) => {
          this.#values[binding.signal] = value;
          this.#update(true);
        }),
      );
      const save = make("button", { onclick: () => this.#save() }, this.#host.say("chartSave"));
      this.#footer.append(...this.#inputs.map(({ element }) => element), save);
    }
    for (const [at, { signal, value }] of bindings.entries()) {
      if (!Object.hasOwn(this.#values, signal)) this.#inputs[at]?.show(value);
    }
  }

  #showTooltip(rows: TooltipRows) {
    const [tooltip, pointer] = [this.#tooltip, this.#pointer];
    tooltip.hidden = !pointer || !rows.length;
    if (!pointer || !rows.length) return;
    const cells = rows.flatMap(([name, value]) => [
      make("span", { dir: "auto" }, name),
      make("b", { dir: "auto" }, value),
    ]);
    tooltip.replaceChildren(...cells);
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const x = pointer.clientX + this.#canvas.offsetLeft - this.#scroller.scrollLeft - width / 2;
    // Above, where no finger hides it.
    const above = pointer.clientY - height - TOOLTIP_GAP;
    tooltip.style.left = `${Math.max(0, Math.min(x, this.clientWidth - width))}px`;
    tooltip.style.top = `${above < 0 ? pointer.clientY + TOOLTIP_GAP : above}px`;
  }

  #hideTooltip() {
    this.#pointer = undefined;
    this.#tooltip.hidden = true;
  }

  #save() {
    const words = this.#frame?.title.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["chart"];
    const name = `${words.join("-").slice(0, 60)}.png`;
    this.#canvas.toBlob((blob) => blob && this.#host.download(blob, name));
  }

  #onFailure(error: Error) {
    // It was off the page when the worker ended, and is drawn again if it comes back.
    if (error.name === "AbortError") {
      this.#drawnFor = "";
      return;
    }
    console.warn(`py-agent: a chart is not shown. ${error.message}`);
    const { problem = "chartFailed", isLate = false } = error instanceof ChartError ? error : {};
    if (isLate) markUnfinished(this.#spec);
    this.#showProblem(problem, isLate);
  }

  #showProblem(problem: Problem, mayRetry: boolean) {
    const { say } = this.#host;
    const note = make("p", { className: "problem" }, make("span", {}, say(problem)));
    if (mayRetry) note.append(make("button", { onclick: () => this.#retry() }, say("retry")));
    this.#hasFailed = true;
    this.#body.replaceChildren(note);
    release(this);
  }

  #retry() {
    this.#hasFailed = false;
    this.#drawnFor = "";
    this.#body.replaceChildren();
    retain(this);
    this.#update();
  }
}
