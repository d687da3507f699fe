"""A call's first step: decides whether it runs, is refused, or waits for approval."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from py_agent.errors import UsageError
from py_agent.events import ApprovalRequested, QuestionAsked
from py_agent.log.entries import ApprovalEntry, StartedEntry
from py_agent.log.state import Approval
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.calls.arguments import titled, validated
from py_agent.loop.calls.execution import INTERRUPTED
from py_agent.loop.run_scope import Ended, RunScope
from py_agent.loop.team import Delegate, Transfer
from py_agent.loop.waiting import SENT_INSTEAD, checked_question
from py_agent.messages import ToolCall
from py_agent.schema.approval import bind_approval, check_approval
from py_agent.schema.shown import defaults_of, shown_arguments
from py_agent.tool import Tool, ToolResult, error_result
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.failures import log_failure
from py_agent.waiting import Pending, Question

Tools = dict[str, Tool[..., Any]]


@dataclass(frozen=True)
class Execute:
    """The call runs this tool."""

    tool: Tool[..., Any]


@dataclass(frozen=True)
class Answer:
    """The call gets this result, and no tool runs."""

    result: ToolResult


@dataclass(frozen=True)
class Wait:
    """The call stays open: for the visitor, if it has just made a request, or for a later run."""

    request: Pending | Question | None = None


Plan = Execute | Answer | Wait

NOT_AWAITED = ToolResult(
    "This call was skipped: the code had stopped waiting for it.", status="skipped"
)
_PROPOSED = ToolResult(
    "awaiting_user_approval: this call has not run. If the user approves it, its result will "
    "arrive in a later message. Do not call it again.",
    status="awaiting_user_approval",
)


def working_copy(agent: AgentScope, call: ToolCall) -> ToolCall:
    """The call as plugins and its tool get it, so that nothing they do alters the history."""
    approval = agent.state.approvals.get(call.id)
    shown = approval.call if approval else call
    return replace(shown, arguments=jsonio.round_trip(shown.arguments))


async def prepare(run: RunScope, agent: AgentScope, call: ToolCall, tools: Tools) -> Plan:
    """The call's arguments are changed in place, to those that it will run with."""
    is_resumed = agent.state.is_resumed(call)
    if settled := _settled(agent, call):
        return Answer(settled)
    if is_resumed and run.stopped:
        return Wait()
    if not is_resumed and (
        refusal := _reason_to_skip(run, agent) or _unfit(run, agent, call, tools)
    ):
        return Answer(refusal)
    if call.name not in tools or call.id in agent.state.unoffered:
        known = ", ".join(name for name in tools if name != call.name) or "none"
        return Answer(_error(f"Unknown tool {call.name[:80]!r}. The tools available are: {known}."))
    if call.unparsed is not None:
        return Answer(_error("Invalid arguments: they must be one JSON object."))
    try:
        values = validated(tools[call.name], call.arguments)
    except Exception as error:
        return Answer(error_result(call.name, error))
    try:
        return await _ask_permission(run, agent, call, tools[call.name], values)
    except Ended:
        return Wait() if is_resumed else Answer(_skipped("the run was stopped"))
    except Exception as error:
        log_failure(f"A check before {call.name}", error)
        return Answer(ToolResult(f"A check before this call failed: {error!r}", status="blocked"))


def mark_started(run: RunScope, agent: AgentScope, call: ToolCall, plan: Plan) -> Plan:
    """Preparing the other calls took time, in which the run may have been stopped or steered."""
    if not isinstance(plan, Execute):
        return plan
    if agent.state.is_resumed(call):
        if run.stopped:
            return Wait()
    elif refusal := _reason_to_skip(run, agent):
        return Answer(refusal)
    if _has_effects(plan):
        agent.journal.add(StartedEntry(call.id))
    return plan


def confirm_started(agent: AgentScope, call: ToolCall, plan: Plan) -> Plan:
    """After the write that `mark_started` asked for. If that failed, the tool may not run."""
    state = agent.state
    if _has_effects(plan) and call.id not in state.totals.started:
        # An approved call waits for `resume()`, unless the visitor has moved on.
        is_approved = call.id in state.approvals and call.id in agent.thread.open
        may_wait = is_approved and not state.queued("prompt")
        plan = Wait() if may_wait else Answer(_skipped("its start could not be saved"))
    # No later run has the tool that made this call.
    if isinstance(plan, Wait) and state.is_for_code(agent.thread):
        return Answer(NOT_AWAITED)
    return plan


def _has_effects(plan: Plan) -> bool:
    """A handoff or a sub-agent has none outside the log, so it is safe to take up again."""
    return isinstance(plan, Execute) and not isinstance(plan.tool, Transfer | Delegate)


def _settled(agent: AgentScope, call: ToolCall) -> ToolResult | None:
    """The result of a call whose fate the log already has."""
    approval = agent.state.approvals.get(call.id)
    if approval and approval.proposed and call.id in agent.thread.open:
        return _PROPOSED
    if call.id in agent.state.totals.started:
        return INTERRUPTED
    if approval and isinstance(approval.request, Question):
        return _answered(approval, approval.request)
    return _denied(approval.reason) if approval and not approval.approved else None


def _reason_to_skip(run: RunScope, agent: AgentScope) -> ToolResult | None:
    """Why a new call that has not started never should."""
    if run.stopped:
        return _skipped("the run was stopped")
    if agent.state.queued("prompt") or (not agent.depth and agent.state.queued("steer")):
        return _skipped("the user sent a new message")
    return None


def _unfit(run: RunScope, agent: AgentScope, call: ToolCall, tools: Tools) -> ToolResult | None:
    """Why a new call may not run, given the reply that it is part of."""
    reply, limits = agent.thread.reply, run.limits
    if agent.state.is_for_code(agent.thread):
        return _over_budget(run)
    assert reply
    if reply.stop == "length" and call.id == getattr(reply.parts[-1], "id", None):
        return _error("The reply was cut off in this call, so it did not run.")
    if reply.stop == "refusal":
        return _skipped("the reply was a refusal")
    if not any(call.id == each.id for each in reply.tool_calls[: limits.calls_per_turn]):
        return _skipped(f"a turn may make {limits.calls_per_turn} calls")
    if refusal := _over_budget(run):
        return refusal
    if isinstance(tools.get(call.name), Transfer):
        first = next(c for c in reply.tool_calls if isinstance(tools.get(c.name), Transfer))
        if call.id != first.id:
            return _skipped("only the first handoff of a turn counts")
    return None


def _over_budget(run: RunScope) -> ToolResult | None:
    most = run.limits.tool_calls
    if most is not None and run.tool_calls >= most:
        return _skipped(f"the run may make {most} calls")
    return None


async def _ask_permission(
    run: RunScope, agent: AgentScope, call: ToolCall, tool: Tool[..., Any], values: dict[str, Any]
) -> Plan:
    """Of the plugins, and then of the visitor if the tool wants that."""
    is_approved = call.id in agent.state.approvals
    if agent.hooks.has("before_tool"):
        # What the visitor approved is what runs, so by then a plugin can only block it.
        shown = working_copy(agent, call) if is_approved else call
        if blocked := await agent.hooks.before_tool(shown):
            return Answer(blocked)
        call.arguments.update(jsonio.round_trip(call.arguments))
        values = tool.signature.validate(call.arguments)
    needed = not is_approved and await _needs_approval(run, tool, values)
    if not agent.state.is_resumed(call):
        run.tool_calls += 1
    if tool.asks:
        return await _ask_question(run, agent, call, tool, values)
    if not needed:
        return Execute(tool)
    # A tool needs the result to go on, so it waits even where the model would only propose.
    is_proposed = needed == "propose" and not agent.state.is_for_code(agent.thread)
    call = titled(tool, call)  # Again, as a plugin may have changed the arguments.
    fields = shown_arguments(call.arguments, tool.parameters, tool.signature.validate)
    entry = ApprovalEntry(call, agent.name, is_proposed, shown=secrets.scrubbed_copy(fields))
    event = ApprovalRequested(
        call_id=call.id, name=call.name, arguments=call.arguments, title=call.title
    )
    agent.record(entry, event)
    return Answer(_PROPOSED) if is_proposed else Wait(Approval(entry).request)


async def _ask_question(
    run: RunScope, agent: AgentScope, call: ToolCall, tool: Tool[..., Any], values: dict[str, Any]
) -> Plan:
    try:
        args, kwargs = tool.signature.bind(values, None)
        match await run.call(tool.function, *args, **kwargs):
            case text, schema:
                question = checked_question(call.id, call, text, schema)
            case _:
                raise UsageError("A tool that asks must return a question and a JSON Schema.")
    except Exception as error:
        return Answer(error_result(call.name, error))
    entry = ApprovalEntry(call, agent.name, False, question.question, question.schema)
    agent.record(entry, QuestionAsked(**question.to_json()))
    return Wait(question)


async def _needs_approval(run: RunScope, tool: Tool[..., Any], values: dict[str, Any]) -> Any:
    """False, True or "propose". It is True if the approval function does not fit the call."""
    if not callable(tool.approval):
        return tool.approval
    properties = tool.signature.schema.get("properties") or {}
    names = dict.fromkeys([*properties, *values])
    try:
        check_approval(tool.approval, tool.name, names)
    except UsageError as error:
        # The schema came after the function was written, as a remote server's does.
        logging.getLogger("py_agent").warning("%s Until then, each call needs approval.", error)
        return True
    function = bind_approval(tool.approval, defaults_of(tool.signature.schema) | values, names)
    return await run.call(function) if function else True


def _denied(reason: str | None) -> ToolResult:
    text = "The user denied this call." + (f" Reason: {reason}" if reason else "")
    by_message = reason == SENT_INSTEAD.reason
    denial = {"reason": None if by_message else reason, "by_message": by_message}
    return ToolResult(text, {"denial": denial}, status="blocked")


def _answered(approval: Approval, question: Question) -> ToolResult:
    details = {"question": question.question, "answer": approval.value}
    if approval.approved:
        return ToolResult(approval.value, details)
    text = f"The user declined to answer. {approval.reason or ''}".rstrip()
    return ToolResult(text, details, status="skipped")


def _skipped(why: str) -> ToolResult:
    return ToolResult(f"This call was skipped: {why}.", status="skipped")


def _error(text: str) -> ToolResult:
    return ToolResult(text, status="error")
