// Actions of the model picker, whose entries are "provider:name" or the wildcard "provider:*".
import type { ChatStore } from "../state/store.ts";
import { attempt } from "./problems.ts";

/** Takes up the visitor's last choice, if the site still offers it. */
export function restoreModel(store: ChatStore, offered: string[]) {
  const model = store.storage?.get("localStorage", "model");
  if (!model) return;
  if (offered.includes(model) || offered.includes(wildcardOf(model))) store.update({ model });
}

/** The empty entry is the agent's own model. */
export function chooseModelEntry(store: ChatStore, entry: string) {
  if (entry.endsWith(":*")) {
    store.update({ wildcard: { entry, name: nameUnder(entry, store.state.model) } });
    store.host.focus("modelName");
  } else {
    store.update({ wildcard: undefined });
    setModel(store, entry || null);
  }
}

/** Gives the name that a wildcard entry lacks. */
export function nameModel(store: ChatStore, entry: string, typed: string) {
  const name = typed.trim();
  if (store.state.wildcard) store.update({ wildcard: { entry, name } });
  setModel(store, name ? entry.slice(0, -1) + name : null);
}

function setModel(store: ChatStore, model: string | null) {
  attempt(store, async () => {
    await store.state.conversation?.setModel(model);
    store.update({ model, declinedDownloads: [] });
    store.storage?.set("localStorage", "model", model);
  });
}

export const wildcardOf = (model: string) => model.replace(/:.*/, ":*");

/** The model's name, if it is one of that entry's. Otherwise empty. */
export function nameUnder(wildcard: string, model: string | null) {
  const prefix = wildcard.slice(0, -1);
  return model?.startsWith(prefix) ? model.slice(prefix.length) : "";
}
