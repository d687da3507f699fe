// Turns what the visitor does on a canvas into a chart's events, and leaves scrolling to the page.
import type { ChartEvent } from "./protocol.ts";

/** Vega-Lite zooms by this factor for each pixel that a wheel turns. */
const ZOOM_PER_PIXEL = 1.001;
const PIXELS_PER_LINE = 16;

export function watchGestures(
  canvas: HTMLCanvasElement,
  canZoom: () => boolean,
  send: (event: ChartEvent) => void,
) {
  const fingers = new Map<number, PointerEvent>();
  let pointerType = "mouse";
  /** From a press until the pointer leaves. Otherwise a plain wheel scrolls the page. */
  let isEngaged = false;

  function forward(type: string, event: MouseEvent, more: Partial<ChartEvent> = {}) {
    const { left, top, width } = canvas.getBoundingClientRect();
    // The host page may have scaled the chat.
    const scale = canvas.offsetWidth / width;
    const { button, buttons, shiftKey, ctrlKey, altKey, metaKey } = event;
    const [clientX, clientY] = [(event.clientX - left) * scale, (event.clientY - top) * scale];
    const keys = { shiftKey, ctrlKey, altKey, metaKey };
    send({ type, clientX, clientY, pointerType, button, buttons, ...keys, ...more });
  }
  const zoom = (event: MouseEvent, deltaY: number) =>
    forward("wheel", event, { deltaX: 0, deltaY, deltaMode: 0 });

  function pinch(before: PointerEvent, now: PointerEvent) {
    const other = [...fingers.values()].find((each) => each !== now) ?? now;
    const gap = ({ x, y }: PointerEvent) => Math.hypot(x - other.x, y - other.y) || 1;
    const middle = { clientX: (now.x + other.x) / 2, clientY: (now.y + other.y) / 2 };
    const pixels = Math.log(gap(before) / gap(now)) / Math.log(ZOOM_PER_PIXEL);
    zoom(new MouseEvent("wheel", middle), pixels);
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    pointerType = event.pointerType;
    isEngaged = true;
    if (pointerType === "touch") fingers.set(event.pointerId, event);
    if (fingers.size > 1) return forward("pointerup", event);
    // Vega finds the mark under a pointer only when that moves, which a finger has not.
    forward("pointermove", event);
    forward("pointerdown", event);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    pointerType = event.pointerType;
    const before = fingers.get(event.pointerId);
    if (before) fingers.set(event.pointerId, event);
    if (before && fingers.size > 1) pinch(before, event);
    else forward("pointermove", event);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    fingers.delete(event.pointerId);
    forward("pointerup", event);
  };
  canvas.onpointerleave = (event) => {
    isEngaged = false;
    // A finger leaves before its click comes.
    if (event.pointerType !== "touch") forward("pointerout", event);
  };
  canvas.onclick = canvas.ondblclick = (event) => forward(event.type, event);
  const onWheel = (event: WheelEvent) => {
    if (!canZoom() || !(isEngaged || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    zoom(event, event.deltaY * PIXELS_PER_LINE ** event.deltaMode);
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

/** Joins a move or a turn of the wheel to the one before, so that a slow chart keeps up. */
export function enqueue(events: ChartEvent[], event: ChartEvent) {
  const last = events.at(-1);
  if (last?.type === event.type && ["pointermove", "wheel"].includes(event.type)) {
    events.pop();
    if (event.deltaY !== undefined) event.deltaY += last.deltaY ?? 0;
  }
  events.push(event);
}
