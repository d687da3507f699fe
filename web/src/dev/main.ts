// What `py-agent dev` adds to the page.
import type { Output } from "../protocol.ts";
import { inspect } from "./inspector.ts";

const changes = new EventSource(new URL("dev/changes", import.meta.url));
let seen: string | undefined;
changes.onmessage = ({ data }) => {
  if (seen !== undefined && data !== seen) location.reload();
  seen = data;
};

let unsent: Output[] = [];
let posted: Promise<unknown> = Promise.resolve();
// One request at a time, so that the terminal has it in order.
addEventListener("py-agent-output", (event) => {
  if (unsent.push((event as CustomEvent<Output>).detail) > 1) return;
  posted = posted.then(() => {
    const body = JSON.stringify(unsent);
    unsent = [];
    return fetch(new URL("dev/output", import.meta.url), { method: "POST", body }).catch(() => {});
  });
});

// The page that reports a failed build has no chat.
const chat = document.querySelector("py-agent-chat");
if (chat) inspect(chat);
