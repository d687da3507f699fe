// The element's types in JSX. Types only: this file ships as part of py-agent.d.ts.
import type { PyAgentChat } from "./api.ts";

type ChatProperty =
  "tools" | "getApiKey" | "words" | "open" | "src" | "user" | "feedback" | "context" | "renderers";
type ChatEvent = "py-agent-event" | "py-agent-conversation" | "py-agent-feedback";
type ChatListeners = {
  [Name in ChatEvent as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
};

/** It names no framework's types, so that it can be checked with none installed. */
export interface PyAgentChatProps extends Partial<Pick<PyAgentChat, ChatProperty>>, ChatListeners {
  mode?: "inline" | "bubble";
  load?: "idle" | "interaction";
  theme?: "light" | "dark";
  "conversation-id"?: string;
  ref?: { current: PyAgentChat | null } | ((chat: PyAgentChat | null) => void) | null;
  key?: string | number | bigint | null;
  id?: string;
  class?: string;
  className?: string;
  style?: object | string;
  title?: string;
  hidden?: boolean;
  lang?: string;
  dir?: string;
  slot?: string;
}

declare global {
  namespace JSX {
    interface IntrinsicElements {
      "py-agent-chat": PyAgentChatProps;
    }
  }
}
