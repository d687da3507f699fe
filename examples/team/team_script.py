"""Stands in for the team's models. Each reply follows from the history, so a reload is harmless."""

import json
import re

from py_agent import Request, ToolMessage
from py_agent.providers import Call

STEPS = ("Check the order", "Make the refund")


def triage(request: Request) -> str | list[str | Call]:
    if wants_refund(request):
        return ["Refunds are a job for billing.", Call("transfer_to_billing")]
    if answer := results(request).get("delegate_to_clerk"):
        return answer.text
    if order := order_number(request):
        return [Call("delegate_to_clerk", {"task": f"Look up order {order}."})]
    return 'We are scripts that find and refund orders. Try "Please refund order 1042".'


def billing(request: Request) -> str | list[Call]:
    if not wants_refund(request):
        return [Call("transfer_to_triage")]
    if not (order := order_number(request)):
        return 'Which order? Say "Refund order 1042", for example.'
    done = results(request)
    checked, paid = done.get("delegate_to_clerk"), done.get("refund")
    if not checked:
        ask = Call("delegate_to_clerk", {"task": f"Look up order {order}."})
        return [tasks("in_progress", "pending"), ask]
    price = re.search(r"€(\d+)", checked.text)
    if price and not paid:
        pay = Call("refund", {"order": order, "euros": int(price[1])})
        return [tasks("done", "in_progress"), pay]
    is_paid = paid is not None and paid.status == "ok"
    if re.search(r"in_progress|pending", done["update_tasks"].text):
        return [tasks("done", "done" if is_paid else "cancelled")]
    last = paid or checked
    if last.status == "blocked":
        return "You did not approve the refund, so nothing was paid."
    return last.text if is_paid else f"Nothing was paid. {last.text}"


def clerk(request: Request) -> str | Call:
    order = order_number(request)
    if not (found := results(request).get("look_up_order")):
        return Call("look_up_order", {"order": order})
    if found.status != "ok":
        return found.text
    return "Order {}, {item} for €{euros}, {state}.".format(order, **json.loads(found.text))


def wants_refund(request: Request) -> bool:
    return bool(re.search(r"(?i)refund|money back", request.last_user_text))


def order_number(request: Request) -> int | None:
    found = re.search(r"\b[1-9]\d{2,8}\b", request.last_user_text)
    return int(found[0]) if found else None


def results(request: Request) -> dict[str, ToolMessage]:
    """Each tool's latest result since the visitor last spoke."""
    found = {}
    for message in request.messages:
        if message.role == "user" and message.source is None:
            found.clear()
        elif message.role == "tool":
            found[message.name] = message
    return found


def tasks(*states: str) -> Call:
    listed = [{"title": title, "state": state} for title, state in zip(STEPS, states, strict=True)]
    return Call("update_tasks", {"tasks": listed})
