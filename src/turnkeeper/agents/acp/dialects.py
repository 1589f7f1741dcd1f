"""ACP has no steering, so agents have added their own. One adapter for each, chosen by what the agent advertises."""

from typing import Any, Protocol

from turnkeeper.core.acp import SteerRequest, SteerResult

Json = dict[str, Any]


class Dialect(Protocol):
    deduplicates: bool  # so an offer with no reply can be made again

    def prompt_meta(self, turn_id: str) -> Json: ...

    def request(self, session_id: str, turn_id: str, offer: SteerRequest) -> tuple[str, Json]: ...

    def uptake(self, reply: Json, *, prompt_open: bool) -> SteerResult: ...


class Steering:
    """Claude and Codex."""

    deduplicates = False

    def prompt_meta(self, turn_id: str) -> Json:
        return {}

    def request(self, session_id: str, turn_id: str, offer: SteerRequest) -> tuple[str, Json]:
        prompt = [{"type": "text", "text": offer.said.text}]
        meta = {"steering": {"idleBehavior": "promptRequired"}}
        return "_session/steering", {"sessionId": session_id, "prompt": prompt, "_meta": meta}

    def uptake(self, reply: Json, *, prompt_open: bool) -> SteerResult:
        match reply.get("outcome"):
            case "injected" if prompt_open:  # Codex can drop one if the turn finishes first
                return SteerResult.JOINED
            case "startedNewTurn":  # older releases ignore idleBehavior
                return SteerResult.OWN_TURN
            case "promptRequired" | "failed":
                return SteerResult.REFUSED
        return SteerResult.UNCONFIRMED


class Lazurio:
    """Lazurio's fork of Hermes. Its one refusal means "not begun" and "ended" alike."""

    deduplicates = True

    def prompt_meta(self, turn_id: str) -> Json:
        return {"_meta": {"lazurio.turnId": turn_id}}

    def request(self, session_id: str, turn_id: str, offer: SteerRequest) -> tuple[str, Json]:
        fields = {"sessionId": session_id, "turnId": turn_id, "messageId": offer.id, "text": offer.said.text}
        return "_lazurio/steer", fields

    def uptake(self, reply: Json, *, prompt_open: bool) -> SteerResult:
        return SteerResult.JOINED if reply.get("steered") else SteerResult.REFUSED


def advertised(greeting: Json) -> Dialect | None:
    """None for all others. Hermes's /steer prompt is no dialect: it can acknowledge text and then lose it."""
    match greeting:
        case {"_meta": {"steering": {"supported": True}}}:
            return Steering()
        case {"agentCapabilities": {"_meta": {"lazurio.activeSteer": 1}}}:
            return Lazurio()
    return None
