// Tells a page's chats apart, so that each finds what it stored on the page before.

type Series = "position" | "bubble" | "inline" | "slot";

export const isBubble = (element: Element) => element.getAttribute("mode") === "bubble";

/** By the folder of their agent, whose chats are counted apart from any other's. */
const placesBySite = new Map<string, Set<Place>>();

/** Held by an element that has no `conversation-id`, while it is in the document. */
export class Place {
  #element: Element;
  #places: Set<Place>;
  #numbers: Partial<Record<Series, number>> = {};
  #mode: "bubble" | "inline";

  /** `before` is the place that the element last had, which it gets again if that is free. */
  constructor(element: Element, folder: string, before?: Place) {
    this.#places = placesBySite.get(folder) ?? new Set();
    placesBySite.set(folder, this.#places);
    this.#element = element;
    this.#mode = isBubble(element) ? "bubble" : "inline";
    this.#take("position", before);
    this.#take(this.#mode, before);
    if (before && before.#numbers.slot !== undefined) this.#take("slot", before);
    this.#places.add(this);
  }

  /** For its draft and the like. Bubbles and inline chats are counted apart. */
  get name() {
    return `${this.#mode}-${this.#numbers[this.#mode]}`;
  }

  get position() {
    return this.#numbers.position ?? 0;
  }

  /**
   * A page's only chat has slot 0 in either mode, so a bubble and a full-page chat share a
   * conversation. Bubbles go first, so slots are given out late, when all have been connected.
   */
  get slot() {
    const bubbles = [...this.#places].filter((place) => isBubble(place.#element));
    for (const place of [...bubbles, ...this.#places, this]) {
      if (place.#numbers.slot === undefined) place.#take("slot");
    }
    return { number: this.#numbers.slot ?? 0, position: this.position };
  }

  leave() {
    this.#places.delete(this);
  }

  #take(series: Series, before?: Place) {
    const present = [...this.#places].filter((place) => place.#element.isConnected);
    let number = before ? (before.#numbers[series] ?? 0) : 0;
    while (present.some((place) => place.#numbers[series] === number)) number++;
    this.#numbers[series] = number;
  }
}
