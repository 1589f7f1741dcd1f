"""Runs the demo's server: `serve`, with the scripted model and the routes that work its switches."""

import asyncio
import socket
import sys
from functools import partial
from typing import Any
from uuid import uuid4

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.agents.builtin.agent import BuiltinAgent
from turnkeeper.app import logs
from turnkeeper.app.running import OwnAgent, until_signalled
from turnkeeper.app.serving import serve
from turnkeeper.app.settings import load
from turnkeeper.app.tool_settings import tool_settings
from turnkeeper.channels.web import Web
from turnkeeper.config import home
from turnkeeper.demo.model import NAME, ScriptedModels
from turnkeeper.demo.stories import STORIES, SWITCHES, Stage
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.app import PageExtras
from turnkeeper.server.http import Json, Problem, body, query
from turnkeeper.server.native import Name


class _InChat(BaseModel):
    chat: Name


class _Flip(_InChat):
    on: bool


def _page_extras(models: ScriptedModels, gateway: Gateway, web: Web) -> PageExtras:
    playing: set[asyncio.Task[None]] = set()

    def state() -> dict[str, Any]:
        switches = [{"name": name, "label": switch.label, "hint": switch.hint} for name, switch in SWITCHES.items()]
        stories = [{"name": name, "title": story.title, "text": story.text} for name, story in STORIES.items()]
        return {"demo": {"switches": switches, "stories": stories}}

    async def switched_on(request: Request) -> Response:
        stage = Stage(gateway, web, models, query(request, _InChat).chat)
        return Json({"on": sorted(await stage.switched_on())})

    async def flip(request: Request) -> Response:
        name = request.path_params["name"]
        wanted = await body(request, _Flip)
        if name not in SWITCHES:
            raise Problem(404, f"There is no switch {name}.")
        await Stage(gateway, web, models, wanted.chat).switch(name, on=wanted.on)
        return Json({})

    async def play(request: Request) -> Response:
        if (name := request.path_params["name"]) not in STORIES:
            raise Problem(404, f"There is no story {name}.")
        if playing:
            raise Problem(409, "Another story is still playing, and they share the switches.")
        stage = Stage(gateway, web, models, uuid4().hex)
        models.on.clear()
        task = asyncio.create_task(STORIES[name].play(stage))
        playing.add(task)
        task.add_done_callback(playing.remove)
        return Json({"chat": stage.chat})

    routes = [
        Route("/ui/demo/switches", switched_on),
        Route("/ui/demo/switches/{name}", flip, methods=["POST"]),
        Route("/ui/demo/stories/{name}", play, methods=["POST"]),
    ]
    return PageExtras(routes, state)


async def _main(listener: socket.socket) -> None:
    _stop_when_input_closes()
    settings = load()
    models = ScriptedModels()
    agent = OwnAgent(NAME, BuiltinAgent(models, home.workspace(settings), tool_settings(settings)))
    await serve(agent, extend_page=partial(_page_extras, models), listener=listener, on_settings=logs.to_standard_error)


def _stop_when_input_closes() -> None:
    """Cancels the current task once the supervisor has ended, however it did."""
    loop = asyncio.get_running_loop()
    task = asyncio.current_task()
    assert task

    def stop() -> None:
        loop.remove_reader(sys.stdin)
        task.cancel()

    loop.add_reader(sys.stdin, stop)


if __name__ == "__main__":
    until_signalled(_main(socket.socket(fileno=int(sys.argv[1]))))
