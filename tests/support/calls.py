"""Makes one tool call through a real conversation. It runs in Pyodide too."""

import asyncio
import json

from py_agent import Agent, Conversation
from py_agent.providers import Call, Mock
from tests.support.runs import finish, of_type, results


def _obey(request):
    if request.tool_results or not request.last_user_text.startswith("["):
        return "Done."
    return Call(*json.loads(request.last_user_text))


class Caller(Conversation):
    def __init__(self, *plugins, tools=(), host=None):
        self.mock = Mock(_obey)
        super().__init__(Agent(self.mock, tools=tools, plugins=plugins), host=host)

    def start(self, name, /, **arguments):
        return self.send(json.dumps([name, arguments]))

    async def call(self, name, /, **arguments):
        """The call's tool message. Its progress is left in `updates`."""
        result = await finish(self.start(name, **arguments))
        self.updates = [event.update for event in of_type(result, "tool_progress")]
        return results(result.messages)[-1]

    def answer_with(self, *values):
        """Answers each question with the next value, or the last. None declines. Lists them."""
        asked, tasks = [], []

        def listen(event):
            if event.type == "question_asked":
                value, id = values[min(len(asked), len(values) - 1)], event.question_id
                asked.append(event)
                giving = self.decline(id) if value is None else self.answer(id, value)
                tasks.append(asyncio.ensure_future(giving))

        self.subscribe(listen)
        return asked

    async def complaint(self):
        """The one notice of a run that succeeds all the same."""
        result = await finish(self.send("Hello"))
        assert result.outcome == "success"
        [notice] = of_type(result, "notice")
        return notice.data["message"]

    async def offered(self):
        """The names of the tools that the model is offered."""
        await self.send("Hello")
        return [spec.name for spec in self.mock.requests[-1].tools]
