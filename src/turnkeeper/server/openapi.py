"""Draws the OpenAPI document from the classes that the routes read and write."""

from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from turnkeeper.core.push import Pushed
from turnkeeper.engine.views.fates import Fate
from turnkeeper.server.completions import Completion
from turnkeeper.server.native import ClientId, Events, Name, NewMessage, Number
from turnkeeper.server.sending import NewPush

Json = dict[str, Any]

_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "properties": {name: {"type": ["string", "null"]} for name in ("message", "type", "param", "code")},
        }
    },
}
_STREAM = {"text/event-stream": {"schema": {"type": "string"}}}
_HOOK_SCHEMES = {
    "hookSecret": {"type": "http", "scheme": "bearer"},
    "githubSignature": {"type": "apiKey", "in": "header", "name": "X-Hub-Signature-256"},
    "standardWebhooksSignature": {"type": "apiKey", "in": "header", "name": "webhook-signature"},
}


def document() -> Json:
    classes = NewMessage, Fate, Events, Completion, NewPush, Pushed
    shapes = [(shape, "validation", TypeAdapter(shape)) for shape in classes]
    _, schemas = TypeAdapter.json_schemas(shapes, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    name = _parameter("name", "path", Name, "A web chat's name, and not the number of another conversation")
    post = _operation("Store a message, or a command", [name], {"202": _json("Fate"), "200": _json("Fate")})
    post["responses"]["200"]["description"] = "That id was stored before"
    events = _operation(
        "Read the events after a cursor, or follow them with Accept: text/event-stream",
        [name, _parameter("after", "query", Number, "The last event seen; Last-Event-ID wins over it")],
        {"200": _json("Events") | _STREAM},
    )
    fate = _operation("Read a message's fate", [name, _parameter("id", "path", ClientId, "")], {"200": _json("Fate")})
    completion = _operation(
        "Run a turn, as OpenAI's Chat Completions",
        [_parameter("Idempotency-Key", "header", str, "The same key gets the first result again")],
        {"200": {"application/json": {}} | _STREAM},
    )
    send = _operation(
        "Send to any chat, or have the agent answer there", [], dict.fromkeys(("202", "200"), _json("Pushed"))
    )
    send["responses"]["200"]["description"] = "That id was stored before"
    return {
        "openapi": "3.1.0",
        "info": {"title": "Turnkeeper", "version": version("turnkeeper")},
        "security": [{"token": []}],
        "paths": {
            "/v1/conversations/{name}/messages": {"post": post | _takes("NewMessage")},
            "/v1/conversations/{name}/messages/{id}": {"get": fate},
            "/v1/conversations/{name}/events": {"get": events},
            "/v1/send": {"post": send | _takes("NewPush")},
            "/v1/hooks/{name}": {"post": _hook()},
            "/v1/chat/completions": {"post": completion | _takes("Completion")},
            "/v1/models": {"get": _operation("List the one model", [], {"200": {"application/json": {}}})},
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}, **_HOOK_SCHEMES},
            "schemas": schemas["$defs"] | {"Error": _ERROR},
        },
    }


def _hook() -> Json:
    status = {
        "type": "object",
        "required": ["status"],
        "properties": {"status": {"enum": ["stored", "repeat", "ping"]}},
    }
    operation = _operation(
        "Deliver an event to a hook, with its secret and not the token",
        [
            _parameter("name", "path", Name, "As in [hooks.NAME]"),
            _parameter(
                "Idempotency-Key", "header", str, "With a bearer secret, a delivery with this id is stored once"
            ),
        ],
        {code: {"application/json": {"schema": status}} for code in ("202", "200")},
    )
    operation["responses"]["200"]["description"] = "It was stored before, or it is GitHub's ping"
    return operation | {"security": [{scheme: []} for scheme in _HOOK_SCHEMES], "requestBody": {"content": {"*/*": {}}}}


def _json(schema: str) -> Json:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}


def _takes(schema: str) -> Json:
    return {"requestBody": {"required": True, "content": _json(schema)}}


def _parameter(name: str, where: str, shape: Any, meaning: str) -> Json:
    schema = TypeAdapter(shape).json_schema()
    return {"name": name, "in": where, "required": where == "path", "description": meaning, "schema": schema}


def _operation(summary: str, parameters: list[Json], contents: dict[str, Json]) -> Json:
    responses = {code: {"description": "Done", "content": content} for code, content in contents.items()}
    responses["default"] = {"description": "Refused, with the cause", "content": _json("Error")}
    return {"summary": summary, "parameters": parameters, "responses": responses}
