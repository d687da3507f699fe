"""The Chat format as llama.cpp's server reads it."""

from dataclasses import replace

from py_agent.model import Request, ToolSpec
from py_agent.providers import schemas
from py_agent.providers.encoder import PDF, Target, declaration
from py_agent.providers.formats.openai_chat import ChatEncoder, grammar_format
from py_agent.providers.options import Options
from py_agent.providers.profiles import Profile, profile_of
from py_agent.toolkit.jsonio import JsonObject


class LlamaEncoder(ChatEncoder):
    """Asks for the prompt's progress, and sends whole schemas, which become a grammar."""

    def __init__(self, model: str) -> None:
        # Of a family's rules, only those that its chat template enforces apply here.
        family = profile_of("local", model)
        profile = replace(
            Profile(refused_media=(PDF,), takes_assistant_first=False),
            takes_user_after_tool=family.takes_user_after_tool,
            call_id_pattern=family.call_id_pattern,
        )
        super().__init__(Target("local", model, f"openai-chat local {model}", False, profile))

    def body(self, request: Request, options: Options) -> JsonObject:
        return {"return_progress": True} | super().body(request, options)

    def tool(self, spec: ToolSpec) -> JsonObject:
        function = declaration(spec, "parameters", schemas.true_as_any)
        return {"type": "function", "function": function}

    def _thinking(self, options: Options) -> JsonObject:
        if options.effort is None:
            return {}
        return {"chat_template_kwargs": {"enable_thinking": options.effort != "none"}}

    def _response_format(self, request: Request) -> JsonObject | None:
        schema = self.output_schema(request)
        return None if schema is None else grammar_format(schema)
