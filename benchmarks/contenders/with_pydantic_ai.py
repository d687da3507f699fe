from collections.abc import Awaitable, Callable

from pydantic_ai import Agent, UsageLimits
from pydantic_ai.messages import PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


async def increment(n: int) -> int:
    return n + 1


async def measure(text: str) -> int:
    return len(text)


def start(url: str, key: str) -> Callable[..., Awaitable[None]]:
    provider = OpenAIProvider(base_url=f"{url}/v1", api_key=key)
    agent = Agent(OpenAIChatModel("mock", provider=provider), tools=[increment, measure])

    async def ask(prompt: str, on_text: Callable[[str], None]) -> None:
        limits = UsageLimits(request_limit=100)
        async with agent.run_stream_events(prompt, usage_limits=limits) as events:
            async for event in events:
                match event:
                    case PartStartEvent(part=TextPart(content=text)):
                        on_text(text)
                    case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                        on_text(text)

    return ask
