"""The route with which a program sends to any chat, as `turnkeeper send` does."""

from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.core.push import IdReused, NoSuchChat, Push, PushedFile, PushRefused, TooLarge, TooMany
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import Json, Problem, body, memory_for
from turnkeeper.server.native import ClientId, Upload

_STATUSES = {
    NoSuchChat: (404, "no_such_chat"),
    IdReused: (409, "id_reused"),
    TooLarge: (413, "too_large"),
    TooMany: (429, "too_many"),
}


class NewPush(BaseModel):
    model_config = ConfigDict(extra="forbid")

    chat: str = Field(max_length=200, description="me, or a chat as in the settings, such as telegram:1001")
    id: ClientId = Field(default_factory=lambda: uuid4().hex, description="A push with this id is stored once")
    text: str = Field("", description="It is sent exactly as it is, unless it is a run's task")
    files: list[Upload] = []
    run: bool = Field(False, description="Have the agent do what the text says, and send its answer")
    input: str = Field("", description="What a run's task is about. It is never taken for an instruction")
    person: str = Field("", max_length=200, description="Whom a run is for, such as telegram:1001")

    @property
    def push(self) -> Push:
        files = tuple(PushedFile(file.name, file.attachment.media_type, file.data) for file in self.files)
        return Push(self.chat, (self.id,), self.text, files, self.run, self.input, self.person)


def route(gateway: Gateway) -> Route:
    async def send(request: Request) -> Response:
        async with memory_for(request):
            new = await body(request, NewPush)
            try:
                pushed = await gateway.push(new.push)
            except PushRefused as refusal:
                status, code = _STATUSES.get(type(refusal), (400, None))
                raise Problem(status, str(refusal), refusal.about, code) from None
        return Json(pushed, 202 if pushed.is_new else 200)

    return Route("/v1/send", send, methods=["POST"])
