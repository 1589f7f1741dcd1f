"""Speaks the ways of steering that agents have added, since ACP has none. An agent advertises which one it knows."""

from typing import Any, Protocol

from turnkeeper.core.acp import SteerRequest, SteerResult

Json = dict[str, Any]


class Dialect(Protocol):
    deduplicates: bool  # so a steer that gets no reply can be sent again

    def prompt_meta(self, turn_id: str) -> Json:
        """Returns the fields that a prompt needs so that it can be steered."""

    def request(self, session_id: str, turn_id: str, steer: SteerRequest) -> tuple[str, Json]:
        """Returns the method and the parameters that send the steer."""

    def result_of(self, reply: Json, *, prompt_open: bool) -> SteerResult:
        """Returns what the agent's reply says became of the steer."""


class Steering:
    """The dialect of Claude and Codex."""

    deduplicates = False

    def prompt_meta(self, turn_id: str) -> Json:
        return {}

    def request(self, session_id: str, turn_id: str, steer: SteerRequest) -> tuple[str, Json]:
        prompt = [{"type": "text", "text": steer.said.text}]
        meta = {"steering": {"idleBehavior": "promptRequired"}}
        return "_session/steering", {"sessionId": session_id, "prompt": prompt, "_meta": meta}

    def result_of(self, reply: Json, *, prompt_open: bool) -> SteerResult:
        match reply.get("outcome"):
            case "injected" if prompt_open:  # Codex can drop one if the turn finishes first
                return SteerResult.JOINED
            case "startedNewTurn":  # older releases ignore idleBehavior
                return SteerResult.OWN_TURN
            case "promptRequired" | "failed":
                return SteerResult.REFUSED
        return SteerResult.UNCONFIRMED


class Lazurio:
    """The dialect of Lazurio's fork of Hermes. Its one refusal means "not begun" and "ended" alike."""

    deduplicates = True

    def prompt_meta(self, turn_id: str) -> Json:
        return {"_meta": {"lazurio.turnId": turn_id}}

    def request(self, session_id: str, turn_id: str, steer: SteerRequest) -> tuple[str, Json]:
        fields = {"sessionId": session_id, "turnId": turn_id, "messageId": steer.id, "text": steer.said.text}
        return "_lazurio/steer", fields

    def result_of(self, reply: Json, *, prompt_open: bool) -> SteerResult:
        return SteerResult.JOINED if reply.get("steered") else SteerResult.REFUSED


def advertised(greeting: Json) -> Dialect | None:
    """Returns the dialect that the agent's greeting advertises, if any.

    Hermes's /steer prompt is no dialect, since it can acknowledge text and then lose it.
    """
    match greeting:
        case {"_meta": {"steering": {"supported": True}}}:
            return Steering()
        case {"agentCapabilities": {"_meta": {"lazurio.activeSteer": 1}}}:
            return Lazurio()
    return None
