"""The demo's server: `serve`, with the scripted model and the routes that work its switches."""

import asyncio
import socket
import sys
from typing import Any
from uuid import uuid4

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.app import logs
from turnkeeper.app.running import OwnAgent, until_signalled
from turnkeeper.app.serving import Additions, Serving
from turnkeeper.app.tool_settings import equipment
from turnkeeper.channels.web import Web
from turnkeeper.config import home
from turnkeeper.config.settings import load
from turnkeeper.demo.model import NAME, ScriptedModels
from turnkeeper.demo.stories import STORIES, SWITCHES, Stage
from turnkeeper.engine.runtime.node import Node
from turnkeeper.server.http import Json, Problem, body
from turnkeeper.server.native import Name


class _Flip(BaseModel):
    on: bool
    chat: Name


def _additions(models: ScriptedModels, node: Node, web: Web) -> Additions:
    playing: set[asyncio.Task[None]] = set()

    def switches() -> list[dict[str, Any]]:
        return [
            {"name": name, "label": label, "hint": hint, "on": name in models.on}
            for name, (label, hint) in SWITCHES.items()
        ]

    def facts() -> dict[str, Any]:
        stories = [{"name": name, "title": story.title, "text": story.text} for name, story in STORIES.items()]
        return {"demo": {"switches": switches(), "stories": stories}}

    async def flip(request: Request) -> Response:
        name, wanted = request.path_params["name"], await body(request, _Flip)
        if name not in SWITCHES:
            raise Problem(404, f"There is no switch {name}.")
        await Stage(node, web, models, wanted.chat).switch(name, on=wanted.on)
        return Json({"switches": switches()})

    async def play(request: Request) -> Response:
        if (name := request.path_params["name"]) not in STORIES:
            raise Problem(404, f"There is no story {name}.")
        if playing:
            raise Problem(409, "Another story is still playing, and they share the switches.")
        stage = Stage(node, web, models, uuid4().hex)
        models.on.clear()
        playing.add(task := asyncio.create_task(STORIES[name].play(stage)))
        task.add_done_callback(playing.remove)
        return Json({"chat": stage.chat})

    routes = [
        Route("/ui/demo/switches/{name}", flip, methods=["POST"]),
        Route("/ui/demo/stories/{name}", play, methods=["POST"]),
    ]
    return routes, facts


async def _main(listener: socket.socket) -> None:
    loop, task, models = asyncio.get_running_loop(), asyncio.current_task(), ScriptedModels()
    assert task
    loop.add_reader(sys.stdin, lambda: loop.remove_reader(sys.stdin) and task.cancel())
    own = OwnAgent(NAME, BuiltinAgent(models, home.workspace(load()), equipment(load())))
    await Serving(own, lambda node, web: _additions(models, node, web), listener, logs.to_standard_error).run()


if __name__ == "__main__":
    until_signalled(_main(socket.socket(fileno=int(sys.argv[1]))))
