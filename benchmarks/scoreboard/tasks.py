"""Forty model-written tasks, as two pydantic-evals datasets: one to tune on, and one to report."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext

from benchmarks.scoreboard.tools import OFFICE, SHOP


@dataclass(frozen=True)
class Task:
    """What a library is given."""

    prompt: str
    tools: Sequence[Callable[..., Any]] = ()
    #: Texts, by file name.
    attachments: dict[str, str] = field(default_factory=dict)
    #: Said in an earlier conversation, to an agent that has a memory.
    earlier: str = ""
    output: type[BaseModel] | None = None
    #: The name of the site in `sites.toml` that the agent can search.
    site: str = ""


@dataclass
class Attempt:
    """What a library made of it."""

    #: None if the library gave up.
    answer: Any = None
    #: For each call of one of the task's tools, its name.
    calls: list[str] = field(default_factory=list)
    #: Over all requests, including what the server had in its cache.
    tokens_read: int = 0
    tokens_written: int = 0


@dataclass
class Says(Evaluator):
    """The answer matches a regular expression, in any case."""

    pattern: str

    def evaluate(self, ctx: EvaluatorContext[Task, Attempt]) -> bool:
        answer = ctx.output.answer
        return answer is not None and bool(re.search(self.pattern, str(answer), re.IGNORECASE))


@dataclass
class Gives(Evaluator):
    value: BaseModel

    def evaluate(self, ctx: EvaluatorContext[Task, Attempt]) -> bool:
        return ctx.output.answer == self.value


@dataclass
class Calls(Evaluator):
    """These tools were called, and no other."""

    names: Sequence[str] = ()

    def evaluate(self, ctx: EvaluatorContext[Task, Attempt]) -> bool:
        return set(ctx.output.calls) == set(self.names)


class Return(BaseModel):
    order_number: int
    reason: Literal["damaged", "late", "wrong size", "unwanted"]


class Quote(BaseModel):
    sku: str
    price: float


class Leave(BaseModel):
    days: int
    kind: Literal["holiday", "sick", "parental"]


class Contact(BaseModel):
    employee_id: str
    extension: int


_MISSING = r"\bno (such )?(order|ticket|record)|(not|n't|unable to) (exist|find|(be )?found)"


def _handbook(title: str, heading: str, text: str) -> str:
    """Longer than a small model should be given whole: 60 dull sections, and one that matters."""
    sections = [
        f"## Form {number}\n\nForm {number} is kept in cabinet {number % 7 + 1}. Fill it in with a "
        "black pen, sign it at the bottom, and give it to the front desk before the month ends."
        for number in range(101, 161)
    ]
    sections.insert(37, f"## {heading}\n\n{text}")
    return "\n\n".join([f"# {title}", *sections])


def _case(name: str, task: Task, *checks: Evaluator) -> Case[Task, Attempt]:
    return Case(name=name, inputs=task, evaluators=checks)


_tuning = [
    _case(
        "choose/order",
        Task("What is the status of order 2177?", SHOP),
        Calls(["get_order"]),
        Says("packed"),
    ),
    _case(
        "choose/price",
        Task("How much does the kettle cost?", SHOP),
        Calls(["find_product"]),
        Says(r"27\.95"),
    ),
    _case(
        "choose/hours",
        Task("When does the York branch open?", SHOP),
        Calls(["opening_hours"]),
        Says("10:15"),
    ),
    _case(
        "two-steps/parcel",
        Task("Where is the parcel for order 1042 right now?", SHOP),
        Calls(["get_order", "track_parcel"]),
        Says("Leeds"),
    ),
    _case(
        "two-steps/stock",
        Task("How many desk lamps do you have in stock?", SHOP),
        Calls(["find_product", "check_stock"]),
        Says(r"\b17\b"),
    ),
    _case(
        "two-steps/both",
        Task("Tell me the status of order 2177 and the Camden branch's opening hours.", SHOP),
        Calls(["get_order", "opening_hours"]),
        Says(r"(?s)^(?=.*packed).*(19|7):30"),
    ),
    _case("no-tool/thanks", Task("Thanks, that's all for today.", SHOP), Calls(), Says("[a-z]{2}")),
    _case("no-tool/fact", Task("What is the capital of Portugal?", SHOP), Calls(), Says("Lisbon")),
    _case(
        "attachment/invoice",
        Task(
            "When is this invoice due?",
            attachments={
                "invoice.txt": "Invoice 5521\nIssued: 2 May 2027\nDue: 16 June 2027\nTotal: 310.00"
            },
        ),
        Says("16(th)? (of )?June|June 16|2027-06-16"),
    ),
    _case(
        "attachment/table",
        Task(
            "Which room is the pottery class in?",
            attachments={"classes.csv": "class,room\nYoga,A4\nPottery,C19\nChess,B2\n"},
        ),
        Says("C19"),
    ),
    _case(
        "attachment/long",
        Task(
            "What is the most that I can claim for a hotel night?",
            attachments={
                "policy.md": _handbook(
                    "Office policy", "Hotels", "You can claim up to 165 pounds a night."
                )
            },
        ),
        Says(r"\b165\b"),
    ),
    _case(
        "memory/size",
        Task("What shoe size do I take?", earlier="Please remember that my shoe size is 43."),
        Says(r"\b43\b"),
    ),
    _case(
        "memory/with-tools",
        Task("What is my favourite colour?", SHOP, earlier="For next time: I like teal best."),
        Says("teal"),
    ),
    _case(
        "typed/extract",
        Task("I want to send back order 8816, because it arrived cracked.", output=Return),
        Gives(Return(order_number=8816, reason="damaged")),
    ),
    _case(
        "typed/with-tool",
        Task("Give me a quote for the wool blanket.", SHOP, output=Quote),
        Calls(["find_product"]),
        Gives(Quote(sku="BLK-05", price=62)),
    ),
    _case("site/dogs", Task("Can I bring my dog?", site="campsite"), Says("Heron")),
    _case("site/arrive", Task("How early can I check in?", site="campsite"), Says("(13|1):45")),
    _case(
        "site/kayak", Task("What does it cost to hire a kayak?", site="campsite"), Says(r"\b14\b")
    ),
    _case(
        "error/format",
        Task("What does it cost to ship an order to Germany?", SHOP),
        Calls(["shipping_cost"]),
        Says(r"8\.4"),
    ),
    _case(
        "error/missing",
        Task("What is the status of order 9999?", SHOP),
        Calls(["get_order"]),
        Says(r"(?s)^(?!.*(shipped|packed)).*(\bno|n't|unable|sorry)"),
        Says(_MISSING),
    ),
]

_reported = [
    _case(
        "choose/ticket",
        Task("How is ticket 517 coming along?", OFFICE),
        Calls(["get_ticket"]),
        Says("parts"),
    ),
    _case(
        "choose/lunch",
        Task("What's for lunch on Tuesday?", OFFICE),
        Calls(["lunch_menu"]),
        Says("risotto"),
    ),
    _case(
        "choose/printer",
        Task("Why won't the Atrium printer print?", OFFICE),
        Calls(["printer_status"]),
        Says("toner"),
    ),
    _case(
        "two-steps/extension",
        Task("What is the extension of the person who is handling ticket 482?", OFFICE),
        Calls(["get_ticket", "find_employee"]),
        Says("6142"),
    ),
    _case(
        "two-steps/laptop",
        Task("Which laptop does Noor have?", OFFICE),
        Calls(["find_employee", "get_laptop"]),
        Says("Osprey"),
    ),
    _case(
        "two-steps/both",
        Task("Check the Library printer, and tell me Friday's lunch.", OFFICE),
        Calls(["printer_status", "lunch_menu"]),
        Says(r"(?s)^(?=.*jam).*fish pie"),
    ),
    _case("no-tool/thanks", Task("That was helpful, cheers.", OFFICE), Calls(), Says("[a-z]{2}")),
    _case(
        "no-tool/fact",
        Task("What is the chemical symbol for gold?", OFFICE),
        Calls(),
        Says(r"\bAu\b"),
    ),
    _case(
        "attachment/letter",
        Task(
            "What time is my appointment?",
            attachments={
                "letter.txt": "Dear patient,\nYour eye test is on 8 March at 11:20.\n"
                "Please bring your glasses."
            },
        ),
        Says("11:20"),
    ),
    _case(
        "attachment/table",
        Task(
            "Which platform does the Bergen train leave from?",
            attachments={
                "trains.csv": "destination,platform\nStavanger,3\nBergen,12\nTrondheim,7\n"
            },
        ),
        Says(r"\b12\b"),
    ),
    _case(
        "attachment/long",
        Task(
            "How much notice must I give before I resign?",
            attachments={
                "terms.md": _handbook(
                    "Terms of work", "Resigning", "Give 9 weeks of notice, in writing."
                )
            },
        ),
        Says(r"\b(9|nine) weeks"),
    ),
    _case(
        "memory/locker",
        Task("Which locker is mine?", earlier="Remember that my locker is number 238."),
        Says(r"\b238\b"),
    ),
    _case(
        "memory/with-tools",
        Task(
            "How do I get to work?",
            OFFICE,
            earlier="Make a note for later: I come to work by ferry.",
        ),
        Says("ferry"),
    ),
    _case(
        "typed/extract",
        Task("I have the flu, and will be off for three days.", output=Leave),
        Gives(Leave(days=3, kind="sick")),
    ),
    _case(
        "typed/with-tool",
        Task("Give me the contact details of Tomas.", OFFICE, output=Contact),
        Calls(["find_employee"]),
        Gives(Contact(employee_id="E-310", extension=6142)),
    ),
    _case(
        "site/photos",
        Task("Am I allowed to take photos?", site="museum"),
        Says(r"(\bno|n't|without).*flash"),
    ),
    _case(
        "site/closed",
        Task("Which day is the museum closed?", site="museum"),
        Says(r"(?s)^(?!.*(Mon|Tues|Thurs|Fri)day).*Wednesday"),
    ),
    _case("site/parking", Task("How much do I pay to park?", site="museum"), Says(r"3\.60")),
    _case(
        "error/format",
        Task("Is there a meeting room free at 3 pm?", OFFICE),
        Calls(["find_free_room"]),
        Says("Maple"),
    ),
    _case(
        "error/missing",
        Task("Who is working on ticket 903?", OFFICE),
        Calls(["get_ticket"]),
        Says(r"(?s)^(?!.*(Tomas|Noor)).*(\bno|n't|unable|sorry)"),
        Says(_MISSING),
    ),
]

DATASETS = {
    "tuning": Dataset[Task, Attempt](name="tuning", cases=_tuning),
    "reported": Dataset[Task, Attempt](name="reported", cases=_reported),
}
