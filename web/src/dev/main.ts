// What `py-agent dev` adds to the page.
import { inspect } from "./inspector.ts";

const changes = new EventSource("dev/changes");
let seen: string | undefined;
changes.onmessage = ({ data }) => {
  if (seen !== undefined && data !== seen) location.reload();
  seen = data;
};

// The page that reports a failed build has no chat.
const chat = document.querySelector("py-agent-chat");
if (chat) inspect(chat);
