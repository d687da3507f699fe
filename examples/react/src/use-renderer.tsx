import { Component, type ReactNode, useCallback, useState } from "react";
import { createPortal } from "react-dom";
import type { RenderedCall, Renderer } from "../public/agent/py-agent.js";

type Draw = (call: RenderedCall) => ReactNode;

/** A renderer, and the portals to render with it. They share the app's state and its contexts. */
export function useRenderer(draw: Draw): [Renderer, ReactNode] {
  const [shown, setShown] = useState<[HTMLElement, RenderedCall][]>([]);
  const [failedIds, setFailedIds] = useState<string[]>([]);
  const renderer = useCallback<Renderer>(
    (call, previous) => {
      if (call.status !== "ok" || failedIds.includes(call.id)) return null;
      const node = (previous as HTMLElement | undefined) ?? document.createElement("div");
      // The chat takes a node out of the page once its call is no longer shown.
      setShown((all) => [
        ...all.filter(([n, { id }]) => n.isConnected && id !== call.id),
        [node, call],
      ]);
      return node;
    },
    [failedIds],
  );
  const portals = shown.map(([node, call]) =>
    createPortal(
      <Boundary onError={() => setFailedIds((ids) => [...ids, call.id])}>
        <Drawn draw={draw} call={call} />
      </Boundary>,
      node,
      call.id,
    ),
  );
  return [renderer, portals];
}

const Drawn = ({ draw, call }: { draw: Draw; call: RenderedCall }) => draw(call);

/** A stored call may be older than the code that draws it, and must not take the app down. */
class Boundary extends Component<{ onError(): void; children: ReactNode }> {
  state = { hasFailed: false };

  static getDerivedStateFromError() {
    return { hasFailed: true };
  }

  componentDidCatch() {
    this.props.onError();
  }

  render() {
    return this.state.hasFailed ? null : this.props.children;
  }
}
