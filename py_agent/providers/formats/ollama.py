"""The model that speaks Ollama's own chat format."""

from py_agent.providers.encoder import present
from py_agent.providers.http_model import HttpModel
from py_agent.providers.ollama_codec import OllamaDecoder, OllamaEncoder
from py_agent.providers.options import Options
from py_agent.toolkit.jsonio import JsonObject


class Ollama(HttpModel):
    """A model behind `/api/chat`. `base_url` has no version."""

    _maker = "ollama"
    _reply_path = "/api/chat"
    _list_path = "/api/tags"
    _can_call_by_schema = True
    _encoder_class = OllamaEncoder
    _decoder_class = OllamaDecoder

    def _load_with(self, options: Options) -> JsonObject:
        settings = present(num_ctx=options.context_window) | (self._extra_body.get("options") or {})
        return present(options=settings, shift=self._extra_body.get("shift", False))

    def _names(self, listing: JsonObject) -> list[str]:
        return [each.get("model") or each["name"] for each in listing["models"]]
