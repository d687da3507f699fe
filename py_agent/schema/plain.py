"""Parameters that are all required text, for a tool that should not wait for pydantic to load."""

from typing import Any

from py_agent.errors import ToolError
from py_agent.toolkit.jsonio import JsonObject


class PlainParameters:
    """Each keyword is a parameter, and its value the description. The function is given none."""

    def __init__(self, description: str, **required: str) -> None:
        self.description = description.strip()
        described = {name: {"type": "string", "description": t} for name, t in required.items()}
        self.schema: JsonObject = {
            "type": "object",
            "properties": described,
            "required": list(required),
        }

    def validate(self, arguments: JsonObject) -> dict[str, Any]:
        for name in self.schema["required"]:
            if not (isinstance(arguments.get(name), str) and arguments[name].strip()):
                raise ToolError(f"Invalid arguments:\n- {name}: Some text is required")
        return arguments

    def bind(self, values: dict[str, Any], ctx: Any) -> tuple[tuple[()], dict[str, Any]]:
        return (), {}
