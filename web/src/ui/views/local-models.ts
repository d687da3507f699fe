// A model that runs in the tab: its progress in the thread, and the list of those that are kept.

import { when } from "lit/directives/when.js";
import { html } from "lit/html.js";
import type { ModelProgress } from "../../events.ts";
import { removeModel } from "../actions/local-models.ts";
import { stopRun } from "../actions/runs.ts";
import { isRunning } from "../state/state.ts";
import { button } from "./controls.ts";
import type { View } from "./view.ts";

const WORDS = {
  download: "modelDownloading",
  load: "modelLoading",
  prompt: "modelReading",
} as const;

export function modelProgress({ store, say, formats }: View, progress: ModelProgress) {
  const { phase, loaded, total } = progress;
  const text = say(WORDS[phase], {
    loaded: formats.size(loaded),
    total: formats.size(total),
    percent: formats.number(loaded / total, { style: "percent" }),
  });
  return html`<div class="row preparing" part="model-progress">
    <label class="gap quiet"><bdi>${text}</bdi><progress value=${loaded} max=${total}></progress></label>
    ${when(phase === "download", () => button(say("cancel"), () => stopRun(store)))}
  </div>`;
}

export function storedModelList({ state, store, say, formats }: View) {
  if (!state.storedModels.length) return html`<p class="about quiet">${say("noStoredModels")}</p>`;
  return state.storedModels.map(({ id, name, size, stored }) => {
    const sizes = { stored: formats.size(stored), size: formats.size(size) };
    return html`<div class="entry">
      <p class="about"><bdi>${name}</bdi><small><bdi>${stored < size ? say("modelUnfinished", sizes) : sizes.size}</bdi></small></p>
      ${when(!isRunning(state), () => button(say("modelRemove"), () => removeModel(store, id)))}
    </div>`;
  });
}
