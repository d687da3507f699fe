// Actions that open and close the requests whose reply code in the page awaits.
import { type AwaitedRequest, isAwaited, type Reply } from "../state/requests.ts";
import type { ChatStore } from "../state/store.ts";

type Question<Request = AwaitedRequest> = Request extends unknown ? Omit<Request, "reply"> : never;

/** Resolves to the visitor's reply. Asking again, with the same id, shares the open request. */
export function askVisitor(store: ChatStore, question: Question) {
  const { requests } = store.state;
  const open = requests.filter(isAwaited).find(({ id }) => id === question.id);
  if (open) return open.reply.promise;
  const reply = Promise.withResolvers<Reply>();
  store.update({ requests: [...requests, { ...question, reply }] });
  return reply.promise;
}

export function resolveRequest(store: ChatStore, request: AwaitedRequest, value: Reply) {
  store.update({ requests: store.state.requests.filter((each) => each !== request) });
  request.reply.resolve(value);
}

/** All of them, or the one with this id. */
export function cancelAwaitedRequests(store: ChatStore, id?: string) {
  for (const request of store.state.requests.filter(isAwaited)) {
    if (!id || request.id === id) resolveRequest(store, request, { outcome: "cancelled" });
  }
}
