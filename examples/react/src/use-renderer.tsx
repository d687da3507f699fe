import { type ReactNode, useCallback, useState } from "react";
import { createPortal } from "react-dom";
import type { RenderedCall, Renderer } from "../public/agent/py-agent.js";

/** A renderer, and the portals to render with it. They share the app's state and its contexts. */
export function useRenderer(draw: (call: RenderedCall) => ReactNode): [Renderer, ReactNode] {
  const [calls, setCalls] = useState<[HTMLElement, RenderedCall][]>([]);
  const renderer = useCallback<Renderer>((call, previous) => {
    if (call.status !== "ok") return null;
    const node = (previous as HTMLElement | undefined) ?? document.createElement("div");
    setCalls((all) => [...all.filter(([, { id }]) => id !== call.id), [node, call]]);
    return node;
  }, []);
  return [renderer, calls.map(([node, call]) => createPortal(draw(call), node, call.id))];
}
