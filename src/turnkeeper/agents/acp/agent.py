"""Runs an ACP agent's steps: one to start it, if it is not running, and one for each prompt."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from acp import RequestError

from turnkeeper.agents.acp import prompt
from turnkeeper.agents.acp.pool import Pool, Seat
from turnkeeper.agents.acp.process import Launch, Process
from turnkeeper.agents.acp.session import AUTH_REQUIRED, Session, Timing
from turnkeeper.agents.acp.steering import Steerer
from turnkeeper.agents.acp.toolbox import Toolbox
from turnkeeper.agents.classify import classify
from turnkeeper.agents.gateway_tools import GatewayTools
from turnkeeper.agents.workspace import FileKeeper, Workspace
from turnkeeper.core.acp import CHOICE_COMMANDS, AcpSession
from turnkeeper.core.agent import Rights, StepInput
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Response, Usage
from turnkeeper.core.steps import AcpStep
from turnkeeper.core.text import count
from turnkeeper.core.turn_agent import BUILTIN

_UNTRUSTED_FOLDER = (
    "Gemini CLI has not taken the gateway's tools, so it cannot set reminders, keep notes or send files. It takes none "
    "in a folder that it does not trust. Run `gemini` in {folder} and trust that folder, and then send /new."
)


@dataclass(frozen=True)
class _Reply:
    """What came of one prompt."""

    text: str
    stop_reason: str | None  # as ACP names it
    cut_short: bool  # the text was more than we keep
    usage: Usage


class AcpAgent(FileKeeper):
    def __init__(
        self,
        launches: Mapping[str, Launch],
        workspaces: Mapping[str, Path],
        tools: Callable[[str], GatewayTools],
        warm: int,
        timing: Timing,
    ) -> None:
        super().__init__(workspaces[BUILTIN])
        self._workspaces = workspaces  # of the built-in agents, by name
        self._tools = tools  # the same
        self._launches = launches
        self._timing = timing
        self.pool = Pool(warm)
        self._job_pool = Pool(warm)  # apart, so that no job keeps a chat waiting or ends a chat's agent

    def take_over(self, earlier: "AcpAgent") -> None:
        """Takes the running processes of the agent that the last settings made, whose steps go on undisturbed."""
        size = self.pool.size
        self.pool, self._job_pool = earlier.pool, earlier._job_pool
        for pool in (self.pool, self._job_pool):
            pool.size = size
            for seat in pool.seats.values():
                if seat.session:
                    seat.session.timing = self._timing

    def workspace(self, rights: Rights) -> Workspace:
        name = rights.belongs_to
        return Workspace(self._workspaces[name], rights, is_in_reach=self._tools(name).is_in_reach)

    async def step(self, step_input: StepInput, step: AcpStep) -> None:
        pool, where = (self._job_pool, "in the background") if step_input.in_job else (self.pool, "at work")
        full = f"The limit of {count(pool.size, 'agent')} {where} is reached. Yours starts when one is free."
        async with pool.seat(step_input.conversation, lambda: step.tell(full)) as seat:
            session = seat.session
            link = step_input.link
            if session and (session.agent, session.folder, session.id) == (link.agent, link.folder, link.id):
                await session.settle()
                has_died = session.process.ended and session.prompted  # one that died unused is a failure to report
                # One with another command or environment is started anew, unless it has work in the background.
                is_outdated = seat.launch != self._launches.get(link.agent) and not session.working
                if not (has_died or is_outdated):
                    async with self._failures(session, seat):
                        await self._prompt(session, step_input, step)
                    return
            seat.vacate()
            await self._start(seat, step_input, step)

    async def sessions(self, link: AcpSession) -> list[tuple[str, str]]:
        session = await self._spawn(link)
        try:
            async with self._failures(session, Seat(self.pool)):
                await session.greet()
                found = await session.request("session/list", cwd=link.folder) if session.can("list") else {}
        finally:
            await session.close()
        own = (item for item in found.get("sessions", ()) if item.get("cwd", link.folder) == link.folder)
        return [(str(item["sessionId"]), item.get("title") or "") for item in own]

    async def check(self, link: AcpSession) -> None:
        """Opens a session and sends no prompt. Raises `Failed` if the agent refuses, as it may without a login."""
        session = await self._spawn(link)
        try:
            async with self._failures(session, Seat(self.pool)):
                await session.greet()
                await session.create()
                if session.can("delete"):
                    with suppress(RequestError):  # some store a session only at its first prompt
                        await session.request("session/delete", sessionId=session.id)
        finally:
            await session.close()

    async def halt(self, conversation: int) -> None:
        seat = self.pool.seats.get(conversation)
        if seat and seat.session and seat.session.working and not seat.in_use:
            seat.session.process.end()

    def release(self, conversation: int) -> None:
        self._job_pool.release(conversation)
        self.pool.release(conversation)

    async def close(self) -> None:
        await asyncio.gather(self.pool.close(), self._job_pool.close())

    async def _spawn(self, link: AcpSession) -> Session:
        return Session(await Process.start(link.agent, self._launches[link.agent], link.folder), link, self._timing)

    async def _start(self, seat: Seat, step_input: StepInput, step: AcpStep) -> None:
        """Starts the agent in that seat, with its earlier session if that can be restored."""
        link = step_input.link
        session = seat.session = await self._spawn(link)
        seat.launch = self._launches.get(link.agent)
        try:
            async with self._failures(session, seat):
                await session.tool_server.start(self._tools(step_input.rights.belongs_to).describe(step_input))
                await session.greet()
                if not (link.id and await self._restore(session, step_input, step)):
                    await session.create()
        except BaseException:
            seat.vacate()
            raise
        session.step = step
        state = {"id": session.id, "choices": session.choices.offered, "commands": session.commands or link.commands}
        if session.restored:
            await step.started("its session was restored", **state, current=session.choices.known)
        else:
            await step.started("with a new session", **state, current=session.choices.known, told=0, cost=0)
            # It connects before it answers session/new. Others do so later, so their absence proves nothing.
            is_left_out = session.tool_server.names and not session.tool_server.was_reached
            if is_left_out and session.meter.agent_name == "gemini-cli" and step_input.rights.guest is None:
                await step.tell(_UNTRUSTED_FOLDER.format(folder=link.folder))

    async def _restore(self, session: Session, step_input: StepInput, step: AcpStep) -> bool:
        """Returns whether the agent has its earlier session again."""
        try:
            if await session.restore(step_input.link.id):
                return True
        except (ConnectionError, Failed):  # it died of that session, or hung: the next try starts without it
            await self._lose_session(step_input, step)
            raise
        await self._lose_session(step_input, step)
        return False

    async def _lose_session(self, step_input: StepInput, step: AcpStep) -> None:
        """Forgets the agent's session, and tells the chat. Raises `Failed` if its work would be done twice."""
        link = step_input.link
        await step.update_session(id="", told=0)
        if link.acted and link.was_sent(step_input.context.unanswered):
            cause = "it had begun to use tools, and its session cannot be restored"
            raise Failed(Failure(Kind.SETUP, cause, fix=f"Check what it has done in {link.folder} first."))
        await step.tell(
            f"{link.agent} could not restore its session. It starts a new one, with an account of this chat."
        )

    async def _prompt(self, session: Session, step_input: StepInput, step: AcpStep) -> None:
        """Sends the open messages as one prompt, and commits what comes of it."""
        session.step = step
        await self._set_choices(session, step_input.link, step)
        tools = self._tools(step_input.rights.belongs_to)
        news = await session.briefing.news(step_input, step, tools, session.tool_server.names)
        content = await prompt.blocks(step_input, session.capabilities, self.workspace(step_input.rights), news)
        if not await step.prompt():
            return
        session.toolbox = Toolbox(tools, step_input, step)
        just_restored = session.restored and not session.prompted
        reply = await self._converse(session, step, content)
        if reply is None:
            return
        if reply.stop_reason != "refusal":
            await self._answer(session, step_input, step, reply)
        elif just_restored and not reply.text:  # how Hermes says that the session was not there after all
            session.process.end()
            await self._lose_session(step_input, step)
            await step.started("but its session was not there")
        else:
            raise Failed(Failure(Kind.SETUP, f"it refused the prompt. {reply.text}".strip(), fix="Try other words."))

    async def _answer(self, session: Session, step_input: StepInput, step: AcpStep, reply: _Reply) -> None:
        """Commits the answer, after all that needs the turn to be open."""
        if step_input.command:  # which went without the news, and may have cleared or shortened the agent's context
            session.briefing.begin_again()
        else:
            session.briefing.was_heard()
        if step_input.in_job and session.activity.in_background and not session.activity.running:
            await step.tell(f"Anything that {session.agent} has left running in the background ends with this job.")
        text = await session.send_pictures(reply.text)
        cost = session.meter.take_cost()
        if session.meter.cost_counted != step_input.link.cost:
            await step.update_session(cost=session.meter.cost_counted)
        cut_short = reply.cut_short or reply.stop_reason in ("max_tokens", "max_turn_requests")
        await step.checkpoint(Response(text, model=step_input.model, usage=reply.usage, cost=cost, cut_short=cut_short))

    async def _converse(self, session: Session, step: AcpStep, content: list[dict[str, Any]]) -> _Reply | None:
        """Sends the prompt and steers it. Returns None if it was cancelled, to be sent again with a follow-up."""
        turn_id = uuid4().hex
        params = {"sessionId": session.id, "prompt": content}
        if session.dialect:
            params |= session.dialect.prompt_meta(turn_id)
        session.activity.begin()
        session.prompting = session.prompted = True
        request = asyncio.create_task(_send_prompt(session, params))
        steerer = Steerer(session, step, request, turn_id)
        reply = None
        try:
            must_restart = await steerer.run()
            if not must_restart:
                stop_reason = request.result().get("stopReason")
                if steerer.later:
                    await self._hear_out(session, step, steerer.later)
                cut_short = session.activity.cut_short
                reply = _Reply(session.activity.take(), stop_reason, cut_short, session.meter.tokens(request.result()))
        finally:
            session.prompting = False
            if not request.done():
                session.cancel(request)
            elif not request.cancelled():
                request.exception()  # it has been dealt with, or no longer matters
            if reply is None and steerer.later:
                session.process.end()  # there is no prompt of ours to cancel
            if reply is None or reply.stop_reason == "cancelled":
                session.activity.abandon()  # or its text would be delivered later, beside its second answer
        return reply

    async def _hear_out(self, session: Session, step: AcpStep, later: int) -> None:
        """Delivers the answer so far, and waits for the turn that the agent began by itself for a steer.

        Our turn stays open meanwhile, so that the steer is not called answered before it is.
        """
        await step.answer_earlier(session.activity.take(), later)
        await session.hear_out()
        if not session.activity.text:
            await step.tell("The agent took your follow-up, but has said nothing about it.")

    async def _set_choices(self, session: Session, link: AcpSession, step: AcpStep) -> None:
        """Gives the agent the mode, the model and the effort that the chat has chosen."""
        for what, value in link.chosen.items():
            if session.choices.current.get(what) == value:
                continue
            method, params = session.choices.request(what, value)
            try:
                await session.request(method, sessionId=session.id, **params)
            except RequestError as error:
                await step.update_session(chosen={what: ""})
                fix = f"See /{CHOICE_COMMANDS[what]} for the choices."
                raise Failed(Failure(Kind.SETUP, f"it refused the {what} {value}: {error}", fix=fix)) from error
            session.choices.current[what] = value
            await step.update_session(current=session.choices.known)

    @asynccontextmanager
    async def _failures(self, session: Session, seat: Seat) -> AsyncIterator[None]:
        """Turns what goes wrong with the agent into `Failed`, and ends an agent that has died or hangs."""
        try:
            yield
        except ConnectionError as error:
            failure = await session.process.post_mortem()
            seat.vacate()
            raise Failed(failure) from error
        except Failed as failed:
            if failed.failure.kind is Kind.AGENT:  # it hangs, so the next try gets a new one
                seat.vacate()
            raise
        except RequestError as error:
            raise Failed(self._classify(session, error)) from error

    def _classify(self, session: Session, error: RequestError) -> Failure:
        """Returns the failure for an agent's error.

        An agent passes its provider's errors on in words. It has done its own retrying and compacting.
        """
        failure = classify(400, {}, {"message": str(error), "detail": error.data}, time.time())
        failure = replace(failure, status=0, cause=failure.cause or str(error))
        if failure.kind is Kind.AUTH or (error.code == AUTH_REQUIRED and failure.kind is Kind.BAD_REQUEST):
            session.process.end()  # a new one will see the login
            login = self._launches[session.agent].login or "run its own login command"
            return replace(failure, kind=Kind.SETUP, fix=f"It needs a login: on the gateway's machine, {login}.")
        return failure if failure.kind in (Kind.RATE_LIMIT, Kind.QUOTA) else replace(failure, kind=Kind.AGENT)


async def _send_prompt(session: Session, params: dict[str, Any]) -> dict[str, Any]:
    reply = await session.connection.send_request("session/prompt", params)
    return reply if isinstance(reply, dict) else {}
