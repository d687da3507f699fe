"""A call's third step: shows its result to the plugins, and logs it."""

from collections import Counter
from dataclasses import replace

from py_agent.events import Handoff, ToolEnd
from py_agent.log.entries import AgentEntry, QueuedEntry
from py_agent.log.erasure import erased_result
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.calls.execution import INTERRUPTED
from py_agent.loop.calls.permission import NOT_AWAITED, Execute, Plan
from py_agent.loop.run_scope import Ended, RunScope
from py_agent.loop.team import Transfer
from py_agent.loop.waiting import exchange
from py_agent.messages import (
    Exchange,
    Part,
    ProposalOutcome,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from py_agent.tool import ToolResult
from py_agent.toolkit import charts
from py_agent.waiting import Question
from py_agent.workspace import FileUse


async def finish(
    run: RunScope,
    agent: AgentScope,
    call: ToolCall,
    plan: Plan,
    result: ToolResult,
    seconds: float | None,
) -> ToolResult:
    """Returns the result as the plugins left it. Its `tool_end` comes once it is stored."""
    sub_agent = agent.state.threads.get(call.id)
    if sub_agent and agent.state.is_for_code(sub_agent):
        result = _with_inner_calls(agent.working_on(sub_agent), result)
        sub_agent = None
    is_paused = result.status == "awaiting_user_approval"
    if sub_agent and (is_paused or (sub_agent.open and run.stopped)):
        agent.emit(_end(call, result))  # The call stays open, to carry on in a later run.
        return result
    if isinstance(plan, Execute) or not (is_paused or result.status == "skipped"):
        try:
            result = await agent.hooks.after_tool(call, result)
        except Ended:
            result = INTERRUPTED
    use = run.file_uses.pop(call.id, None) or FileUse()
    if code_use := run.file_uses.get(agent.thread.under or ""):
        # The code gets only the value, and may print it in its own result.
        code_use.read |= use.read
        code_use.guesses |= use.guesses
    elif use.guesses and result.status != "blocked":
        result = replace(result, content=f"{result.content}\n{use.note}")
    asked = run.exchanges.pop(call.id, None)
    if erased := use.read & agent.journal.erased:
        result, asked = ToolResult(erased_result(min(erased)), status=result.status), None
    if isinstance(plan, Execute) and isinstance(plan.tool, Transfer) and result.status == "ok":
        target = plan.tool.target.name
        agent.record(AgentEntry(target, agent.thread.under), Handoff(to=target))
    agent.journal.then(lambda stored: agent.emit(_end(call, result if stored else INTERRUPTED)))
    seconds = None if seconds is None else round(seconds, 3)
    _log_result(agent, call, result, seconds, use.read, asked)
    return result


def _with_inner_calls(agent: AgentScope, result: ToolResult) -> ToolResult:
    """If the code did not see them all through, the model is told, so that it repeats none."""
    ended = [(each.name, each.status) for each in agent.thread.messages if each.role == "tool"]
    # These were open when the page was closed.
    for call in agent.thread.open.values():
        own = INTERRUPTED if call.id in agent.state.totals.started else NOT_AWAITED
        _log_result(agent, call, own, None, set())
        ended.append((call.name, own.status))
    is_cut_short = any(status in ("interrupted", "skipped") for _, status in ended)
    if not (ended and (is_cut_short or result.status != "ok")):
        return result
    counts = ", ".join(f"{name} {status} ({n})" for (name, status), n in Counter(ended).items())
    return replace(result, content=f"{result.content}\n[This code's calls of tools: {counts}.]")


def _log_result(
    agent: AgentScope,
    call: ToolCall,
    result: ToolResult,
    seconds: float | None,
    paths: set[str],
    asked: tuple[Exchange, ...] | None = None,
) -> None:
    # A site's own files are public, and may be many.
    journal = agent.journal
    read = sorted(p for p in paths if p in agent.state.files or p in journal.files.unsaved) or None
    approval, status, details = agent.state.approvals.get(call.id), result.status, result.details
    notes = charts.descriptions(details, result.content)
    if approval and approval.approved and approval.reason:
        notes.insert(0, f"[The user approved this call, and said: {approval.reason}]")
    extras: list[Part] = [*(Text(f"\n{note}", for_model=True) for note in notes), *result.files]
    if approval and isinstance(approval.request, Question):
        asked = (exchange(approval.request, approval.value),)
    if call.id in agent.thread.open:
        parts: tuple[Part, ...] = Text(result.content), *extras
        answer = ToolMessage(
            parts,
            call_id=call.id,
            name=call.name,
            status=status,
            details=details,
            seconds=seconds,
            asked=asked,
        )
        agent.add_message(answer, read=read)
    elif approval:
        # A proposed call was answered long ago, so what came of it enters as a message.
        heading = f"The outcome of your proposed call to {call.name} ({call.id}) is {status}:"
        parts = Text(f"{heading}\n{result.content}"), *extras
        outcome = ProposalOutcome(call.id, status, result.content, seconds=seconds, asked=asked)
        message = UserMessage(parts, source="approval", proposal=outcome, details=details)
        journal.add(QueuedEntry("result", message, call.id, read=read))


def _end(call: ToolCall, result: ToolResult) -> ToolEnd:
    status, content, details = result.status, result.content, result.details
    return ToolEnd(call_id=call.id, name=call.name, status=status, content=content, details=details)
