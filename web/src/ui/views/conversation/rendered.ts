// Shows a renderer's node, which lives among the element's own children, through a slot.

import { AsyncDirective, directive } from "lit/async-directive.js";
import type { ChildPart } from "lit/directive.js";
import { html } from "lit/html.js";
import type { RenderedCall, Renderer } from "../../../api.ts";
import { newId } from "../../ids.ts";

/** Lives while its call is drawn. The renderer is called only when it or the call has changed. */
class Rendered extends AsyncDirective {
  #slot = newId("slot");
  #host!: Element;
  #inputs: unknown[] = [];
  /** What the renderer last gave, and the child of the host that is or holds it. */
  #node?: Node;
  #child?: Element;

  update(part: ChildPart, [renderer, call, usual]: Parameters<this["render"]>) {
    this.#host = part.options?.host as Element;
    return this.render(renderer, call, usual);
  }

  render(renderer: Renderer, call: RenderedCall, usual: () => unknown) {
    const inputs = [renderer, ...Object.values(call)];
    if (inputs.some((each, at) => each !== this.#inputs[at])) {
      this.#inputs = inputs;
      this.#draw(renderer, call);
    }
    if (this.isConnected) this.reconnected();
    return this.#child
      ? html`<div part="rendered"><slot name=${this.#slot}></slot></div>`
      : usual();
  }

  /** Also after a framework has replaced the host's children. */
  protected reconnected() {
    if (this.#child && !this.#child.parentNode) this.#host.append(this.#child);
  }

  protected disconnected() {
    this.#child?.remove();
  }

  #draw(renderer: Renderer, call: RenderedCall) {
    try {
      this.#show(renderer(call, this.#node) || undefined);
    } catch (error) {
      console.error(`py-agent: the renderer for ${call.name} failed.`, error);
      this.#show(undefined);
    }
  }

  #show(node: Node | undefined) {
    if (node !== undefined && !(node instanceof Node)) throw new Error("It must return a Node.");
    if (node === this.#node) return;
    this.#child?.remove();
    this.#node = this.#child = undefined;
    if (!node) return;
    // Only an element can name its slot.
    const child = node instanceof Element ? node : document.createElement("div");
    if (child !== node) child.append(node);
    child.slot = this.#slot;
    this.#host.append(child);
    [this.#node, this.#child] = [node, child];
  }
}

export const rendered = directive(Rendered);
