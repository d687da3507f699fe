// The page of `in_browser`: runs the commands of conversation.py, and reports back to it.
import { load } from "./py-agent.js";

const ID = "test";

addEventListener("py-agent-output", ({ detail }) => window.showOutput([detail]));

async function open() {
  window.runtime = await load({ getApiKey: window.getApiKey });
  window.conversation = await window.runtime.conversation({ id: ID, wait: true });
  window.conversation.subscribe((event) => window.takeEvent(JSON.stringify(event)));
}

const asFile = ([name, base64]) =>
  new File([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))], name);

async function perform(verb, args, files) {
  const { conversation } = window;
  if (verb === "open") return open();
  if (verb === "relayModel") {
    return conversation[Symbol.for("py-agent.python")].call("relay_model", args);
  }
  if (verb === "snapshot") {
    const reads = [conversation.state(), conversation.promptSnapshot(), conversation.export()];
    return Promise.all(reads);
  }
  if (files) args.at(-1).attachments = files.map(asFile);
  const value = await conversation[verb](...args);
  return value?.result ?? value;
}

window.command = async (json) => {
  try {
    return JSON.stringify({ value: await perform(...JSON.parse(json)) });
  } catch ({ kind, message }) {
    return JSON.stringify({ error: message, kind });
  }
};
