"""Stands in for images when the model cannot see."""

from dataclasses import replace
from hashlib import sha256
from typing import Literal

from py_agent.errors import UsageError
from py_agent.messages import File, Message, Part, Text, UserMessage
from py_agent.model import Model, Request
from py_agent.plugin import Plugin, PluginContext

_RETRIES = 2
_DESCRIBE = (
    "Describe this image for someone who cannot see it and must answer questions about it. "
    "Transcribe any text in it exactly."
)


class ImageFallback(Plugin):
    """By default a placeholder, or with `model` a description. Only the request changes."""

    caches_files = True

    def __init__(
        self,
        mode: Literal["error", "placeholder", "describe"] | None = None,
        *,
        model: Model | str | None = None,
    ) -> None:
        self._mode = mode or ("placeholder" if model is None else "describe")
        self._model = model
        if self._mode not in ("error", "placeholder", "describe"):
            raise UsageError(f'mode must be "error", "placeholder" or "describe", not {mode!r}.')
        if (self._mode == "describe") != (model is not None):
            raise UsageError('ImageFallback needs model= for "describe", and for no other mode.')

    async def transform(self, ctx: PluginContext, request: Request) -> Request:
        if ctx.model.vision:
            return request
        return replace(request, messages=[await self._in_words(ctx, m) for m in request.messages])

    async def _in_words(self, ctx: PluginContext, message: Message) -> Message:
        words = {
            index: await self._stand_in(ctx, message, index, part)
            for index, part in enumerate(message.parts)
            if part.type == "file" and part.media_type.startswith("image/")
        }
        if not words:
            return message
        parts: list[Part] = [
            Text(words[index]) if index in words else part
            for index, part in enumerate(message.parts)
        ]
        key = ImageFallback, *words.values()
        return message.memo(key, lambda: replace(message, parts=tuple(parts)))

    async def _stand_in(self, ctx: PluginContext, message: Message, index: int, image: File) -> str:
        if self._mode == "error":
            raise UsageError(
                f"{ctx.model.name} cannot see images, and the conversation has {image.name}. "
                "Use a model with vision, or ImageFallback(model=...) to have it described."
            )
        if self._mode == "describe":
            digest = message.memo((sha256, index), lambda: sha256(image.data.encode()).hexdigest())
            if text := ctx.state.get(digest) or await self._describe(ctx, image):
                ctx.state[digest] = text
                return f"\n[Image {image.name}, as another model describes it: {text}]\n"
        return f"\n[Image {image.name} was left out: this model cannot see images.]\n"

    async def _describe(self, ctx: PluginContext, image: File) -> str:
        request = Request(messages=[UserMessage((Text(_DESCRIBE), image), source="ImageFallback")])
        try:
            reply = await ctx.complete(request, self._model, retries=_RETRIES)
        except UsageError:
            raise
        except Exception as error:
            problem = str(error)
        else:
            if reply.stop == "stop":
                return reply.text.strip()
            problem = f"The description was not finished ({reply.stop})."
        ctx.notice("image_fallback", {"name": image.name, "message": problem})
        return ""
