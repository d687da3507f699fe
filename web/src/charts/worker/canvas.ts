// Takes the place of the package vega-canvas, through scripts/bundle.mjs.

/** Vega asks where a canvas is, to place an event. The page has done that already. */
export const canvas = (width = 1, height = 1) =>
  Object.assign(new OffscreenCanvas(width, height), {
    getBoundingClientRect: () => ({ left: 0, top: 0 }),
  });

export const domCanvas = canvas;

/** With no class for images, Vega loads none. */
export const image = () => null;
