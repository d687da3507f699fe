"""A reply that was stopped and then carried on is exported as one text."""

import random

import pytest

from py_agent import Agent, Conversation
from py_agent.log.continuation import join_replies
from py_agent.providers import Mock

CODE = "Run:\n```python\ndef total(price):\n    return pri"
WHOLE_CODE = f"{CODE}ce * 2\n```\nThat is all."
HEAD = "| Item | Price | Count |\n|---|---|---|\n"
TABLE = f"Prices:\n\n{HEAD}| Jam | €3 | 1 |\n| Tea | €10"
WHOLE_TABLE = f"{TABLE}5 | 5 |"

LISTED = "1. Run:\n   ```sh\n   ls -"

CASES = [
    (CODE, "ce * 2\n```\nThat is all.", WHOLE_CODE),
    (CODE, "```python\nce * 2\n```\nThat is all.", WHOLE_CODE),
    (CODE, "```\nce * 2\n```\nThat is all.", WHOLE_CODE),
    (CODE, "\n```python\n    return price * 2\n```\nThat is all.", WHOLE_CODE),
    (CODE, "```python\ndef total(price):\n    return price * 2\n```\nThat is all.", WHOLE_CODE),
    (CODE, "    return price * 2\n```\nThat is all.", WHOLE_CODE),
    (CODE, WHOLE_CODE, WHOLE_CODE),
    (CODE, "Again:\n```python\nx\n```", f"{CODE}\n```\n\nAgain:\n```python\nx\n```"),
    (f"{CODE}ce * 2", "```\nThat is all.", WHOLE_CODE),
    (f"{CODE}ce * 2\n", "```\nThat is all.", WHOLE_CODE),
    ("```\na = 1\n", "```\nb = 2\n```", "```\na = 1\nb = 2\n```"),
    ("```\na = 1\n", "```\nThen:\n```sh\nb\n```", "```\na = 1\n```\nThen:\n```sh\nb\n```"),
    ("```js\n  }\n}\n", "}\n```", "```js\n  }\n}\n}\n```"),
    ("```python\nif a:", "```python\n    b()\n```", "```python\nif a:\n    b()\n```"),
    ("````md\n```py\na", "b\n```\n````", "````md\n```py\nab\n```\n````"),
    (TABLE, "5 | 5 |", WHOLE_TABLE),
    (TABLE, "| Tea | €105 | 5 |", WHOLE_TABLE),
    (TABLE, f"{HEAD}| Tea | €105 | 5 |", WHOLE_TABLE),
    (WHOLE_TABLE, "| Oil | €9 | 2 |", f"{WHOLE_TABLE}\n| Oil | €9 | 2 |"),
    (WHOLE_TABLE, f"{HEAD}| Oil | €9 | 2 |", f"{WHOLE_TABLE}\n| Oil | €9 | 2 |"),
    ("It costs €1", "1 in all.", "It costs €11 in all."),
    ("The total is", "105 euros.", "The total is 105 euros."),
    (
        "Sorry. We will refund the",
        "We will refund the full sum.",
        "Sorry. We will refund the full sum.",
    ),
    ("Sorry. We", "We will.", "Sorry. We will."),
    ("すみません。全額を", "全額を返金します。", "すみません。全額を返金します。"),
    ("1. Pack\n2. Print", "2. Print the label", "1. Pack\n2. Print the label"),
    ("1. Pack\n2. Print", "Print the label", "1. Pack\n2. Print the label"),
    ("```\ny = 2", "y = 25\n```", "```\ny = 25\n```"),
    ("```py\ny = 2", "```py\nprint(y)\n```", "```py\ny = 2\nprint(y)\n```"),
    (LISTED, "```sh\nls -la\n```\n2. Done", f"{LISTED}la\n   ```\n2. Done"),
    (LISTED, "```sh\nla\n```\n2. Done", f"{LISTED}la\n   ```\n2. Done"),
    (TABLE, "| Oil | €9 | 2 |", f"{TABLE}\n| Oil | €9 | 2 |"),
    (TABLE, f"The rest:\n\n{HEAD}| A | 1 | 1 |", f"{TABLE}\n\nThe rest:\n\n{HEAD}| A | 1 | 1 |"),
    ("Well,", "yes.", "Well, yes."),
    ("```\ncount += step\n", "count += step\n```", "```\ncount += step\ncount += step\n```"),
    ("```js\n}\n", "```js\n}\n```", "```js\n}\n}\n```"),
    (f"{HEAD}| Tea | 1 | 1 |\n", "| Tea | 1 | 1 |", f"{HEAD}| Tea | 1 | 1 |\n| Tea | 1 | 1 |"),
    ("It is late.", "We must go.", "It is late. We must go."),
    ("It is 3.", "14 or so.", "It is 3.14 or so."),
    ("We sell tea, and all kinds of", "all kinds of jam.", "We sell tea, and all kinds of jam."),
    ("Here it is:", "```\nx\n```", "Here it is:\n```\nx\n```"),
    ("Steps:\n1. Boil water", "2. Add tea", "Steps:\n1. Boil water\n2. Add tea"),
    ("- Tea", "- Jam", "- Tea\n- Jam"),
    ("- €10", "€105 for tea", "- €105 for tea"),
    ("```\na\n```", "```sh\nb\n```", "```\na\n```\n```sh\nb\n```"),
    ("```yaml\na:\n ", " b: 1\n```", "```yaml\na:\n  b: 1\n```"),
]


@pytest.mark.parametrize(("before", "after", "whole"), CASES)
def test_a_continuation_is_joined_wherever_the_model_takes_it_up(before, after, whole):
    assert join_replies([before, after]) == whole


def test_a_text_that_is_carried_on_exactly_is_whole_wherever_it_was_stopped():
    whole = f"{WHOLE_TABLE}\n\n{WHOLE_CODE}\n\n- One, **two**\n- 1,111\n\n```\nx = [\n  1,\n]\n```"
    # Within an indent or a pair of stars, going straight on looks just like a repeat.
    cuts = [cut for cut in range(1, len(whole)) if whole[cut - 1 : cut + 1] not in ("  ", "**")]
    for cut in cuts:
        assert join_replies([whole[:cut], whole[cut:]]) == whole, whole[:cut]
    for seed in range(200):
        one, two = sorted(random.Random(seed).sample(cuts, 2))
        assert join_replies([whole[:one], whole[one:two], whole[two:]]) == whole, seed


def test_a_text_is_whole_wherever_it_was_stopped_if_the_model_repeats_as_it_was_asked():
    pieces = [
        *("I looked. ", "I found it. ", "30 days is the limit.\n\n", "## Next\n\n", "1. Pack\n"),
        *("2. Print\n\n", "**Total** is:\n\n", "- €105 for tea\n", "- 11 pegs\n\n", "`a` is 1.\n"),
        *f"\n{WHOLE_TABLE}\n| 1 | 1 | 1 |\n\n{WHOLE_CODE}\n\n".splitlines(keepends=True),
        *("```\n", "[\n", "  105,\n", "]\n", "```\n", "\n", "€105 in all."),
    ]
    whole, start = "".join(pieces), 0
    for piece in pieces:
        for cut in range(start + 1, start + len(piece.rstrip()) + 1):
            assert join_replies([whole[:cut], whole[start:]]) == whole, whole[:cut]
        start += len(piece)


def test_a_repeat_is_held_back_while_it_streams():
    after = "```python\ndef total(price):\n    return price * 2"
    shown = {join_replies([CODE, after[:end]], is_whole=False) for end in range(len(after) + 1)}

    assert all(WHOLE_CODE.startswith(each) and each.startswith(CODE) for each in shown)


@pytest.mark.parametrize(
    ("output", "first", "second", "exported"),
    [
        (None, "One two three", "four.", "## Assistant\n\nOne four.\n"),
        (list[int], "[1, 2, 3]", "[1, 2]", "stopped.*\n\n## Assistant\n\n[1, 2]\n"),
    ],
)
async def test_the_export_joins_them_unless_the_answer_starts_again(
    output, first, second, exported
):
    conversation = Conversation(Agent(Mock([first, second], delay=0.001), output=output))
    async for event in conversation.send("Go"):
        if event.type == "part_delta":
            conversation.abort()
    await conversation.resume()

    assert conversation.export("markdown").endswith(exported)
