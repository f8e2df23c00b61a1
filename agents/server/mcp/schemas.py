"""Tool schemas in the small part of JSON Schema that strict clients accept.

Clients pass the schemas on to a model's provider, which may refuse every tool for one keyword.
Only what is announced changes: arguments are still checked against their Python types.
"""

from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import Tool

Schema = dict[str, Any]

_NULL = {"type": "null"}


class PlainSchemaServer(MCPServer):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = _without_nulls(_plain(tool.input_schema))
            tool.output_schema = tool.output_schema and _plain(tool.output_schema)
        return tools


def _plain(schema: Schema, definitions: dict[str, Schema] | None = None) -> Schema:
    """A copy with its references written out, and with each tuple as a list of that length."""
    schema = dict(schema)
    known = schema.pop("$defs", definitions)
    if "$ref" in schema:
        return _plain(known[schema.pop("$ref").rpartition("/")[2]] | schema, known)
    if "prefixItems" in schema:
        schema["items"] = _any_of(schema.pop("prefixItems"))
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            schema[keyword] = _plain(schema[keyword], known)
    if "anyOf" in schema:
        schema["anyOf"] = [_plain(each, known) for each in schema["anyOf"]]
    if fields := schema.get("properties"):
        schema["properties"] = {name: _plain(field, known) for name, field in fields.items()}
    return schema


def _any_of(schemas: list[Schema]) -> Schema:
    distinct = [each for index, each in enumerate(schemas) if each not in schemas[:index]]
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _without_nulls(arguments: Schema) -> Schema:
    """An optional argument is one that may be left out. It need not be announced as a union."""
    for argument in arguments["properties"].values():
        if _NULL in argument.get("anyOf", ()):
            argument |= _any_of([each for each in argument.pop("anyOf") if each != _NULL])
            del argument["default"]
    return arguments
