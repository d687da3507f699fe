from collections.abc import Awaitable, Callable

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)


@function_tool
async def increment(n: int) -> int:
    return n + 1


@function_tool
async def measure(text: str) -> int:
    return len(text)


def start(url: str, key: str) -> Callable[..., Awaitable[None]]:
    model = OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=f"{url}/v1", api_key=key))
    agent = Agent(name="agent", model=model, tools=[increment, measure])

    async def ask(prompt: str, on_text: Callable[[str], None]) -> None:
        async for event in Runner.run_streamed(agent, prompt, max_turns=100).stream_events():
            if (
                event.type == "raw_response_event"
                and event.data.type == "response.output_text.delta"
            ):
                on_text(event.data.delta)

    return ask
