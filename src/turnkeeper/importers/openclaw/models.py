"""Turns OpenClaw's keys, providers and models into settings here."""

import re
from typing import Any, NamedTuple

from turnkeeper.config.providers import KNOWN
from turnkeeper.importers import servers
from turnkeeper.importers.draft import Draft, cause
from turnkeeper.importers.openclaw.agents import Agent, Agents
from turnkeeper.importers.openclaw.source import Section, Source
from turnkeeper.importers.servers import ModelApi, Server, SignIn
from turnkeeper.importers.values import items, leaves, mapping

# These have the same name, address and variables in both gateways.
_BY_NAME = ("anthropic", "openai", "google", "openrouter", "deepseek", "moonshot", "mistral", "groq", "xai", "together")
_APIS: dict[str, ModelApi] = {
    "openai-completions": "openai",
    "openai-responses": "responses",
    "azure-openai-responses": "responses",
    "anthropic-messages": "anthropic",
    "ollama": "openai",
}
_USUAL_APIS = {"anthropic": "anthropic-messages", "openai": "openai-responses", "ollama": "ollama"}
_CLI_AGENTS = {"claude-cli": "claude", "codex-cli": "codex", "google-gemini-cli": "gemini"}


class Choice(NamedTuple):
    """An agent's models, by their names here."""

    model: str
    fallbacks: list[str]


class Models:
    """Its private methods raise `ValueError` with the reason why a model cannot be carried over."""

    def __init__(self, source: Source, agents: Agents, draft: Draft) -> None:
        self._source = source
        self._main = agents.main
        self._draft = draft
        self._providers = source.config.section("models", "providers").sections()
        shared = source.state.shared_profiles()
        self._profiles = {}  # the keys and sign-ins of each agent, its own first
        for agent in agents.carried.values():
            own = source.state.profiles_in(agent.folder)
            self._profiles[agent.id] = own | {name: one for name, one in shared.items() if name not in own}
        self._carried_keys: set[str] = set()
        self.agent_to_offer: str | None = None  # an ACP agent that could use the main model's subscription
        secret = r"\.(key|token|access|refresh)$"
        draft.report.mask.add(str(value) for path, value in leaves(self._profiles) if re.search(secret, path))
        source.config.get("auth.profiles")  # it only describes those

    def plan_main(self) -> None:
        """Adds the built-in agent's models, and every provider that has a key or an address."""
        choice = self.of(self._main)
        self._draft.add("turnkeeper_model", choice.model)
        self._draft.add("turnkeeper_fallback_models", choice.fallbacks)
        for provider in dict.fromkeys((*_BY_NAME, *self._providers)):
            try:
                if provider in self._providers or self._key(provider, self._main):
                    self._name_here(provider, "", self._main)
            except SignIn:
                pass  # `report_the_rest` names it
            except ValueError as error:
                self._draft.report.leave(f"The provider {provider}", cause(error))

    def of(self, agent: Agent) -> Choice:
        """Returns those of the agent's models that can be reached here, after adding their servers."""
        given = agent.settings.get("model")
        primary = mapping(given).get("primary") if isinstance(given, dict) else given
        if not primary:
            shared = self._source.config.get("agents.defaults.model")
            primary = shared.get("primary") if isinstance(shared, dict) else shared
        model = self._usable(str(primary), agent, is_primary=True) if primary else ""
        fallbacks = (self._usable(one, agent, is_primary=False) for one in items(mapping(given).get("fallbacks")))
        return Choice(model, list(dict.fromkeys(filter(None, fallbacks))))

    def is_usual(self, written: str, agent: Agent) -> bool:
        """Returns whether that is the model which the agent has anyway."""
        given = agent.settings.get("model")
        primary = given.get("primary") if isinstance(given, dict) else given
        return self._in_full(written, agent) == self._in_full(str(primary), agent)

    def report_the_rest(self) -> None:
        for profiles in self._profiles.values():
            for name, profile in profiles.items():
                if profile.get("type") != "api_key":
                    self._draft.report.leave(f"The sign-in {name}", "sign-ins stay with OpenClaw")
                elif str(profile.get("keyRef") or profile.get("key")) not in self._carried_keys:
                    self._draft.report.leave(f"The key {name}", "a provider has one key here, and needs an address")

    def _usable(self, written: str, agent: Agent, *, is_primary: bool) -> str:
        try:
            model = servers.reachable(self._model(written, agent, is_primary=is_primary), self._draft)
        except ValueError as error:
            self._draft.report.leave(agent.its(f"The model {written}"), cause(error))
            if isinstance(error, SignIn) and is_primary and agent == self._main:
                self.agent_to_offer = error.agent
            return ""
        return model

    def _in_full(self, written: str, agent: Agent) -> str:
        """Returns PROVIDER/MODEL for a model that may be given by an alias, or without its provider."""
        for model, about in mapping(agent.settings.get("models")).items():
            if str(mapping(about).get("alias")).lower() == written.lower():
                return model
        serving = [name for name in self._providers if "/" not in written and self._listed(name, written)]
        return f"{serving[0]}/{written}" if len(serving) == 1 else written

    def _listed(self, provider: str, model: str) -> dict[str, Any]:
        """Returns what the provider's table says of one of its models."""
        listed = self._table(provider).get("models")
        entries = map(mapping, listed if isinstance(listed, list) else [])
        return next((one for one in entries if one.get("id") == model), {})

    def _table(self, provider: str) -> Section:
        return self._providers.get(provider, Section(self._source, ()))

    def _model(self, written: str, agent: Agent, *, is_primary: bool) -> str:
        source, draft = self._source, self._draft
        provider, _, name = self._in_full(written, agent).partition("/")
        if name.split() != [name]:
            raise ValueError("its name is not of the form provider/model")
        if provider in _CLI_AGENTS:
            raise SignIn(provider, _CLI_AGENTS[provider])
        if provider == "amazon-bedrock":
            draft.add("aws_bearer_token_bedrock", source.env("AWS_BEARER_TOKEN_BEDROCK"))
            draft.add("aws_region", source.env("AWS_REGION", "AWS_DEFAULT_REGION"))
            return f"bedrock:{name}"
        if provider in ("openai-codex", "codex") or (provider == "openai" and self._uses_plan(agent)):
            return servers.on_chatgpt_plan(source.program, name, draft.report)
        model = f"{self._name_here(provider, name, agent)}:{name}"
        if is_primary and agent == self._main:
            servers.plan_context(self._listed(provider, name).get("contextWindow"), draft)
        return model

    def _uses_plan(self, agent: Agent) -> bool:
        """Returns whether OpenAI's models ran on a ChatGPT plan. A key in its place would begin to cost money."""
        profiles = self._profiles_of("openai", agent)
        return bool(profiles) and profiles[0].get("type") != "api_key" and not self._table("openai").get("apiKey")

    def _profiles_of(self, provider: str, agent: Agent) -> list[dict[str, Any]]:
        """Returns the provider's keys and sign-ins, in the order in which OpenClaw tries them."""
        found = {name: one for name, one in self._profiles[agent.id].items() if one.get("provider") == provider}
        if order := items(self._source.at(("auth", "order", provider))):
            return [found[name] for name in order if name in found]
        return sorted(found.values(), key=lambda profile: profile.get("type") == "api_key")

    def _key(self, provider: str, agent: Agent) -> str:
        source = self._source
        if given := self._table(provider).get("apiKey"):
            return source.env(str(given)) or source.secret(given)  # it may be the bare name of a variable
        profiles = self._profiles_of(provider, agent)
        for profile in profiles:
            if profile.get("type") == "api_key":
                self._carried_keys.add(str(given := profile.get("keyRef") or profile.get("key")))
                self._draft.report.mask.add([key := source.secret(given)])
                return key
        variables = KNOWN[provider].keys if provider in _BY_NAME else ()
        if (key := source.env(*variables)) and not key.startswith("sk-ant-oat"):
            return key
        if profiles or key or (provider == "anthropic" and source.env("ANTHROPIC_OAUTH_TOKEN")):
            raise SignIn(provider, "claude" if provider == "anthropic" else None)
        return ""

    def _name_here(self, provider: str, model: str, agent: Agent) -> str:
        return servers.name_here(self._server(provider, model, agent), self._draft, self._draft.report)

    def _server(self, provider: str, model: str, agent: Agent) -> Server:
        table, listed = self._table(provider), self._listed(provider, model)
        ours = provider if provider in _BY_NAME else ""
        usual = KNOWN[provider].url if ours or provider == "ollama" else ""
        url = str(listed.get("baseUrl") or table.get("baseUrl") or usual).rstrip("/")
        if not url:
            raise ValueError(f"no address is known for {provider}; give it one under [endpoints] in config.toml")
        api = str(listed.get("api") or table.get("api") or _USUAL_APIS.get(provider, "openai-completions"))
        if api not in _APIS and not (ours and servers.same_address(url, usual)):
            raise ValueError(f"it speaks {api}, and only Chat Completions, Responses and Messages are supported")
        key = self._key(provider, agent)
        if api == "ollama":
            url = url.removesuffix("/v1").replace("//127.0.0.1:11434", "//localhost:11434") + "/v1"
            key = "" if key == "ollama-local" else key  # OpenClaw's word for none
        # Another agent's key may be another account's, which then gets an endpoint of its own.
        variable = KNOWN[ours].keys[0] if ours and (agent == self._main or not key) else ""
        return servers.server_at(servers.slug(provider), url, _APIS.get(api, "openai"), key, variable, ours)
