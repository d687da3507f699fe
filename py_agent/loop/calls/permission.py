"""A call's first step: decides whether it runs, is refused, or waits for approval."""

from dataclasses import replace
from typing import Any

from py_agent.events import ApprovalRequested
from py_agent.log.entries import ApprovalEntry, StartedEntry
from py_agent.log.state import Approval
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.calls.approval import needs_approval
from py_agent.loop.calls.arguments import validated
from py_agent.loop.calls.execution import INTERRUPTED
from py_agent.loop.questions import asked_event
from py_agent.loop.run_scope import Ended, RunScope
from py_agent.loop.team import Delegate, Transfer
from py_agent.messages import ToolCall
from py_agent.tool import Tool, ToolResult
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.failures import log_failure
from py_agent.waiting import Question

Tools = dict[str, Tool[..., Any]]
#: The tool to run, or the result to give instead, or None to leave the call open.
Plan = Tool[..., Any] | ToolResult | None

#: The reason of a denial that the visitor gave by sending a message.
SENT_INSTEAD = "They sent a new message instead."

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
    approval, is_resumed = agent.state.approvals.get(call.id), agent.state.is_resumed(call)
    if approval and approval.proposed and call.id in agent.thread.open:
        return _PROPOSED
    if call.id in agent.state.totals.started:
        return INTERRUPTED
    if approval and approval.question:
        return _answered(approval)
    if approval and not approval.approved:
        return _denied(approval.reason)
    if is_resumed and run.stopped:
        return None
    if not is_resumed and (refusal := too_late(run, agent) or _unfit(run, agent, call, tools)):
        return refusal
    if call.name not in tools or call.id in agent.state.unoffered:
        known = ", ".join(name for name in tools if name != call.name) or "none"
        return _error(f"Unknown tool {call.name[:80]!r}. The tools available are: {known}.")
    if call.unparsed is not None:
        return _error("Invalid arguments: they must be one JSON object.")
    try:
        values = validated(tools[call.name], call.arguments)
    except Exception as error:
        return ToolResult._of_error(call.name, error)
    try:
        return await _ask_permission(run, agent, call, tools[call.name], values)
    except Ended:
        return None if is_resumed else too_late(run, agent)
    except Exception as error:
        log_failure(f"A check before {call.name}", error)
        return ToolResult(f"A check before this call failed: {error!r}", status="blocked")


def mark_started(run: RunScope, agent: AgentScope, call: ToolCall, plan: Plan) -> Plan:
    """Preparing the other calls took time, in which the run may have been stopped or steered."""
    if not isinstance(plan, Tool):
        return plan
    if agent.state.is_resumed(call):
        if run.stopped:
            return None
    elif refusal := too_late(run, agent):
        return refusal
    # A handoff or a sub-agent has no effect outside the log, so it is safe to take up again.
    if not isinstance(plan, Transfer | Delegate):
        agent.journal.add(StartedEntry(call.id))
    return plan


def confirm_started(agent: AgentScope, call: ToolCall, plan: Plan) -> Plan:
    """After the write that `mark_started` asked for. If that failed, the tool may not run."""
    state = agent.state
    if not isinstance(plan, Tool) or isinstance(plan, Transfer | Delegate):
        return plan
    if call.id in state.totals.started:
        return plan
    # An approved call waits for `resume()`, unless the visitor has moved on.
    if call.id in state.approvals and call.id in agent.thread.open and not state.queued("prompt"):
        return None
    return _skipped("its start could not be saved")


def too_late(run: RunScope, agent: AgentScope) -> ToolResult | None:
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
            return blocked
        call.arguments.update(jsonio.round_trip(call.arguments))
        values = tool._parameters.validate(call.arguments)
    needed = not is_approved and await needs_approval(tool, values, run.call)
    if not agent.state.is_resumed(call):
        run.tool_calls += 1
    if tool._question:
        question, schema = secrets.scrub(list(tool._question(**values)))
        entry = ApprovalEntry(call, agent.name, proposed=False, question=question, schema=schema)
        agent.record(entry, asked_event(Question(call.id, call.id, call.name, question, schema)))
        return None
    if not needed:
        return tool
    event = ApprovalRequested(call_id=call.id, name=call.name, arguments=call.arguments)
    # Code needs the result to go on, so it waits even for a call that the model would only propose.
    is_proposed = needed == "propose" and not agent.state.is_for_code(agent.thread)
    agent.record(ApprovalEntry(call, agent.name, proposed=is_proposed), event)
    return _PROPOSED if is_proposed else None


def _denied(reason: str | None) -> ToolResult:
    text = "The user denied this call." + (f" Reason: {reason}" if reason else "")
    by_message = reason == SENT_INSTEAD
    denial = {"reason": None if by_message else reason, "by_message": by_message}
    return ToolResult(text, {"denial": denial}, status="blocked")


def _answered(approval: Approval) -> ToolResult:
    assert approval.question
    details = {"question": approval.question.question, "answer": approval.value}
    if approval.approved:
        return ToolResult(approval.value, details)
    text = f"The user declined to answer. {approval.reason or ''}".rstrip()
    return ToolResult(text, details, status="skipped")


def _skipped(why: str) -> ToolResult:
    return ToolResult(f"This call was skipped: {why}.", status="skipped")


def _error(text: str) -> ToolResult:
    return ToolResult(text, status="error")
