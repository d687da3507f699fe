// The kinds of request that wait for the visitor.
import type { DownloadRequest, SignInRequest } from "../../api.ts";
import type { ConversationState, PendingCall, Question } from "../../events.ts";

/** Python holds it, so it lasts until it is decided, across runs and reloads. */
export interface ApprovalRequest {
  kind: "approval";
  id: string;
  call: PendingCall;
}

/** Python holds it until it is answered. One from `ctx.ask` also ends with its call. */
export interface QuestionRequest {
  kind: "question";
  id: string;
  question: Question;
  /** What is wrong with the answer that was last tried. */
  problems?: FieldProblem[];
}

/** As `Problem` in py_agent/schema/forms.py. */
export interface FieldProblem {
  field: string | null;
  kind: string;
  limit?: number | null;
  message?: string;
}

/** How a request ends whose reply code in the page awaits. */
export interface Reply {
  outcome: "answered" | "declined" | "cancelled";
  /** The answer to a request for one. */
  key?: string;
}

export interface ApiKeyRequest {
  kind: "key";
  id: string;
  origin: string;
  reply: PromiseWithResolvers<Reply>;
}

export interface ConsentRequest {
  kind: "download";
  id: string;
  download: DownloadRequest;
  reply: PromiseWithResolvers<Reply>;
}

/** Signing in cancels it. */
export interface ServerRequest {
  kind: "signIn";
  id: string;
  signIn: SignInRequest;
  reply: PromiseWithResolvers<Reply>;
}

export type AwaitedRequest = ApiKeyRequest | ConsentRequest | ServerRequest;

export type VisitorRequest = ApprovalRequest | QuestionRequest | AwaitedRequest;

/** What the visitor has entered in a request's card, by field name. */
export type Fields = Record<string, string | undefined>;

/** Whether code in the page awaits its reply. Such a request ends with the run. */
export const isAwaited = (request: VisitorRequest) => "reply" in request;

/**
 * Replaces Python's requests with those that it now lists. One that is already open keeps its
 * object, so that it is not drawn again.
 */
export function withRequestsOf(
  requests: VisitorRequest[],
  state?: Pick<ConversationState, "pending" | "questions">,
) {
  const listed: VisitorRequest[] = [
    ...(state?.pending ?? []).map((call) => ({
      kind: "approval" as const,
      id: call.call_id,
      call,
    })),
    ...(state?.questions ?? []).map((question) => ({
      kind: "question" as const,
      id: question.question_id,
      question,
    })),
  ];
  const current = listed.map((request) => requests.find(({ id }) => id === request.id) ?? request);
  return [...current, ...requests.filter(isAwaited)];
}
