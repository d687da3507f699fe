// The two things that a visitor can do with any request: answer it or decline it.
import { areaOf } from "../browser/saved-keys.ts";
import type { ApprovalRequest, Fields, VisitorRequest } from "../state/requests.ts";
import type { ChatStore } from "../state/store.ts";
import { resolveRequest } from "./awaited.ts";
import { answerWithKey } from "./keys.ts";
import { deliver } from "./runs.ts";
import { signInToServer } from "./sign-in.ts";

export function answerRequest(store: ChatStore, request: VisitorRequest, fields: Fields) {
  switch (request.kind) {
    case "approval":
      return decide(store, request, true, fields);
    case "question":
      return undefined; // Its form answers.
    case "key": {
      const key = fields.key?.trim() ?? "";
      return answerWithKey(store, { origin: request.origin, key, area: areaOf(fields) });
    }
    case "download":
      return resolveRequest(store, request, { outcome: "answered" });
    case "signIn":
      return signInToServer(store, request.signIn, fields);
    default:
      return request satisfies never;
  }
}

export function declineRequest(store: ChatStore, request: VisitorRequest, fields: Fields) {
  switch (request.kind) {
    case "approval":
      return decide(store, request, false, fields);
    case "question":
      store.host.scrollToEnd();
      return deliver(store, (conversation) => conversation.decline(request.id));
    case "key":
    case "download":
    case "signIn":
      return resolveRequest(store, request, { outcome: "declined" });
    default:
      return request satisfies never;
  }
}

/** The request closes when Python no longer lists the call as pending. */
function decide(store: ChatStore, { call }: ApprovalRequest, approve: boolean, fields: Fields) {
  const reason = fields.reason?.trim() || undefined;
  store.host.scrollToEnd();
  return deliver(store, (conversation) => conversation.decide(call.call_id, { approve, reason }));
}
