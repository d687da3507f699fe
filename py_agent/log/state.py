"""What a conversation is now: the fold over the entries on its current branch."""

from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, assert_never

from py_agent.agent import team_tool_name
from py_agent.log import entries
from py_agent.log.blobs import Blobs, hashes_in, whole_message
from py_agent.log.entries import ApprovalEntry, Entry, InboxKind, MessageEntry, QueuedEntry
from py_agent.log.totals import Totals
from py_agent.messages import AssistantMessage, Data, Message, ToolCall
from py_agent.toolkit.jsonio import JsonObject
from py_agent.waiting import Pending, Question


@dataclass(frozen=True, slots=True)
class Queued(Data):
    """Input that the model has yet to see. `id` will be its message's."""

    id: str
    kind: InboxKind
    #: All that the model will read.
    text: str
    #: What the visitor typed, and the paths of what they attached.
    prompt: str
    attachments: tuple[str, ...]

    @classmethod
    def of(cls, kind: InboxKind, message: Message) -> "Queued":
        texts = [part.text for part in message.parts if part.type == "text"]
        attachments = getattr(message, "attachments", None) or ()
        return cls(message.id, kind, "\n\n".join(texts), message.written, attachments)


class Approval:
    """Kept from the request until the call has its result."""

    def __init__(self, entry: ApprovalEntry) -> None:
        self.call = call = entry.call
        self.agent = entry.agent
        self.proposed = entry.proposed
        self.request: Pending | Question
        if entry.question is None:
            fields = call.id, call.name, call.arguments, entry.agent, entry.proposed
            self.request = Pending(*fields, title=call.title, host=call.host, shown=entry.shown)
        else:
            self.request = Question(call.id, call.id, call.name, entry.question, entry.schema or {})
        self.approved: bool | None = None
        self.reason: str | None = None
        self.value: Any = None


class Thread:
    """One history: the conversation's own or, `under` a call, a sub-agent's or that of its code."""

    def __init__(self, under: str | None) -> None:
        self.under = under
        self.clear()

    def clear(self) -> None:
        self.agent = ""
        self.messages: list[Message] = []
        self.reply: AssistantMessage | None = None
        #: The calls of `reply` that have no result.
        self.open: dict[str, ToolCall] = {}
        #: Whether it ends with a whole reply that calls no tool, or is empty.
        self.answered = True
        #: Whether it has files, or anything that a model has gone without.
        self.may_leave_out = False
        #: For work on `messages` that stays right as long as they are only added to.
        self.memos: dict[Hashable, Any] = {}


class State:
    """All that is known of one branch from its stored entries, and the `totals` of them all."""

    def __init__(self, totals: Totals) -> None:
        self.totals = totals
        self.main = Thread(None)
        #: The agents whose calls run one after another.
        self.sequential: Container[str] = ()
        #: What differs from the shipped files, the latest change last. None is a deletion.
        self.files: dict[str, bytes | None] = {}
        self.threads: dict[str | None, Thread] = {}
        self.rebuild((), {})

    def rebuild(self, path: Iterable[Entry], blobs: Blobs) -> None:
        """Become the fold over other entries, in place, since plugins and runs keep its parts."""
        self._spare_threads, self.threads = self.threads, {None: self.main}
        for thread in self._spare_threads.values():
            thread.clear()
        self.files.clear()
        self.inbox: dict[str, tuple[InboxKind, Message]] = {}
        self.approvals: dict[str, Approval] = {}
        #: Every call on this branch that asked for approval.
        self.asked: set[str] = set()
        #: Calls to tools that their turn's request did not list.
        self.unoffered: set[str] = set()
        #: For each agent, those that have handed off or delegated to it.
        self._senders: dict[str, set[str]] = {}
        self.contexts: dict[str, str] = {}
        self.plugins: dict[str, JsonObject] = {}
        self._file_hashes: dict[str, str | None] = {}
        self._message_blobs: dict[str, bytes] = {}
        #: By path, the message that brought a file which nothing else has used.
        self._attached: dict[str, str] = {}
        for entry in path:
            self.apply(entry, blobs)
        self._spare_threads = {}

    def apply(self, entry: Entry, blobs: Blobs) -> None:
        """The only way in which a state changes. `totals` has seen the entry already."""
        match entry:
            case entries.MessageEntry():
                thread = self.threads.get(entry.under) or Thread(entry.under)
                self._add_message(thread, entry, self._take_message(entry, blobs))
            case entries.QueuedEntry():
                self.inbox[entry.message.id] = entry.kind, self._take_message(entry, blobs)
                self.approvals.pop(entry.call_id or "", None)
            case entries.WithdrawnEntry():
                self.inbox.pop(entry.message_id, None)
            case entries.AttachedEntry():
                self._attached |= dict.fromkeys(entry.paths, entry.message_id)
            case entries.BranchEntry():
                # What the visitor had queued came after this point, so it stays on the old branch.
                self.inbox = {id: each for id, each in self.inbox.items() if each[0] == "result"}
            case entries.ApprovalEntry():
                self.asked.add(entry.call.id)
                self.approvals[entry.call.id] = Approval(entry)
                self._take_decision(entry.call.id)
            case entries.DecisionEntry():
                self._take_decision(entry.call_id)
            case entries.AgentEntry():
                if sender := self._sender_of(entry):
                    self._senders.setdefault(entry.name, set()).add(sender)
                thread = self._spare_threads.get(entry.under) or Thread(entry.under)
                self.threads.setdefault(entry.under, thread).agent = entry.name
            case entries.ContextEntry():
                self.contexts[entry.plugin] = entry.text
            case entries.StateEntry():
                self.plugins[entry.plugin] = entry.value
            case entries.FileEntry():
                self.files.pop(entry.path, None)
                self.files[entry.path] = blobs.get(entry.hash or "")
                self._file_hashes[entry.path] = entry.hash
                self._attached.pop(entry.path, None)
            case (
                entries.StartedEntry()
                | entries.UsageEntry()
                | entries.TitleEntry()
                | entries.RatingEntry()
                | entries.SwitchEntry()
                | entries.ErasedEntry()
            ):
                pass
            case _:
                assert_never(entry)

    def blobs(self) -> Blobs:
        """The bytes of this branch's files and messages."""
        files = ((hash, self.files[path]) for path, hash in self._file_hashes.items())
        return self._message_blobs | {h: data for h, data in files if h and data is not None}

    @property
    def lost_files(self) -> list[str]:
        """Those that the log has, but whose bytes the store does not."""
        return [
            path for path, hash in self._file_hashes.items() if hash and self.files[path] is None
        ]

    def upstream_of(self, *agents: str) -> set[str]:
        """These agents, and all that have handed off or delegated to one, directly or not."""
        found = list(agents)
        for name in found:
            found += self._senders.get(name, set()).difference(found)
        return set(found)

    def attached_by(self, message_id: str) -> list[str]:
        return [path for path, id in self._attached.items() if id == message_id]

    def attached_to_queue(self) -> list[str]:
        """The files of the input that a new branch from here would leave behind."""
        return [path for path, id in self._attached.items() if id in self.inbox]

    def is_resumed(self, call: ToolCall) -> bool:
        """Whether the visitor has had a say in the call, or its sub-agent has begun."""
        return call.id in self.approvals or call.id in self.threads

    def is_for_code(self, thread: Thread) -> bool:
        """Whether it holds the calls that code made. A sub-agent's call is never marked started."""
        return thread.under in self.totals.started

    def thread_of(self, call_id: str) -> Thread:
        """The history in which a call is open. The main one for a proposed call."""
        return next((each for each in self.threads.values() if call_id in each.open), self.main)

    def queued(self, *kinds: InboxKind) -> list[Message]:
        return [message for kind, message in self.inbox.values() if kind in kinds]

    def ready(self, thread: Thread) -> list[ToolCall]:
        """The thread's open calls that do not wait for a decision, or for a call that does."""
        if thread.reply and thread.reply.agent in self.sequential:
            return list(takewhile(lambda call: not self._waits(call), thread.open.values()))
        return [call for call in thread.open.values() if not self._waits(call)]

    def decided_proposals(self) -> list[Approval]:
        return [a for a in self.approvals.values() if a.proposed and a.approved is not None]

    @property
    def unfinished(self) -> bool:
        if self.main.open:
            return bool(self.ready(self.main) or self.decided_proposals())
        return bool(not self.main.answered or self.inbox or self.decided_proposals())

    def _waits(self, call: ToolCall) -> bool:
        if below := self.threads.get(call.id):
            return bool(below.open) and not self.is_for_code(below) and not self.ready(below)
        approval = self.approvals.get(call.id)
        return approval is not None and not approval.proposed and approval.approved is None

    def _sender_of(self, entry: entries.AgentEntry) -> str | None:
        """The agent whose call led to the entry. None if the app addressed this one directly."""
        if entry.under in self.totals.started:
            return None
        thread = self.threads.get(entry.under) or self.thread_of(entry.under or "")
        if not thread.reply:
            return None
        transfer = team_tool_name("transfer_to", entry.name)
        is_called = entry.under or any(call.name == transfer for call in thread.open.values())
        return thread.reply.agent if is_called else None

    def _take_decision(self, call_id: str) -> None:
        approval, decision = self.approvals.get(call_id), self.totals.decisions.get(call_id)
        if approval and decision:
            approval.approved, approval.reason = decision.approved, decision.reason
            approval.value = decision.value

    def _take_message(self, entry: MessageEntry | QueuedEntry, blobs: Blobs) -> Message:
        self._message_blobs |= {hash: blobs[hash] for hash in hashes_in(entry) if hash in blobs}
        for path in getattr(entry.message, "attachments", None) or ():
            if self._attached.get(path) != entry.message.id:
                self._attached.pop(path, None)
        return whole_message(entry, blobs)

    def _add_message(self, thread: Thread, entry: MessageEntry, message: Message) -> None:
        thread.messages.append(message)
        if message.has_files or getattr(message, "left_out", None):
            thread.may_leave_out = True
        self.inbox.pop(message.id, None)
        if message.role == "assistant":
            self.unoffered.update(entry.unoffered or ())
            # Nothing says whether a call from elsewhere has run, so it is never ours to run.
            if self.is_for_code(thread):
                thread.open |= {call.id: call for call in message.tool_calls}
            elif not entry.given:
                for call_id in list(thread.open):
                    self._close(thread, call_id)
                if message.stop not in ("error", "aborted"):
                    thread.open = {call.id: call for call in message.tool_calls}
            if not thread.open or not entry.given:
                thread.reply = message
            thread.answered = message.stop in ("stop", "refusal") and not message.tool_calls
        elif message.role != "note":
            thread.answered = False
            if message.role == "tool":
                self._close(thread, message.call_id)

    def _close(self, thread: Thread, call_id: str) -> None:
        thread.open.pop(call_id, None)
        if call_id in self.approvals and not self.approvals[call_id].proposed:
            del self.approvals[call_id]
        if below := self.threads.get(call_id):
            for inner in list(below.open):
                self._close(below, inner)
