"""Lists the model providers that are known by name."""

from dataclasses import dataclass

from turnkeeper.core.endpoint import ModelApi


@dataclass(frozen=True)
class KnownProvider:
    label: str
    api: ModelApi
    url: str  # empty if it differs from account to account
    keys: tuple[str, ...]  # the settings that may hold its key; the first that is set wins
    keys_at: str = ""  # the page on which a person gets one
    url_variable: str = ""  # the setting that may hold another address
    compatible_path: str = ""  # a pattern for the paths at which it serves plain Chat Completions instead
    searches: bool = False  # its models can search the web through the API that we use


KNOWN = {
    "anthropic": KnownProvider(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "https://console.anthropic.com/settings/keys",
        url_variable="ANTHROPIC_BASE_URL",
        searches=True,
    ),
    "openai": KnownProvider(
        "OpenAI",
        "responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "https://platform.openai.com/api-keys",
        url_variable="OPENAI_BASE_URL",
        searches=True,
    ),
    "chatgpt": KnownProvider("A ChatGPT plan", "chatgpt", "https://api.openai.com/v1", (), searches=True),
    "google": KnownProvider(
        "Google Gemini",
        "google",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "https://aistudio.google.com/apikey",
        compatible_path=r"/openai$",
        searches=True,
    ),
    "openrouter": KnownProvider(
        "OpenRouter",
        "openrouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "https://openrouter.ai/keys",
        searches=True,
    ),
    "deepseek": KnownProvider(
        "DeepSeek", "deepseek", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",), "https://platform.deepseek.com"
    ),
    "moonshot": KnownProvider(
        "Moonshot (Kimi)",
        "moonshot",
        "https://api.moonshot.ai/v1",
        ("MOONSHOT_API_KEY", "MOONSHOTAI_API_KEY"),
        "https://platform.moonshot.ai",
    ),
    "mistral": KnownProvider(
        "Mistral", "mistral", "https://api.mistral.ai/v1", ("MISTRAL_API_KEY",), "https://console.mistral.ai"
    ),
    "groq": KnownProvider(
        "Groq", "groq", "https://api.groq.com/openai/v1", ("GROQ_API_KEY",), "https://console.groq.com/keys"
    ),
    "xai": KnownProvider("xAI", "xai", "https://api.x.ai/v1", ("XAI_API_KEY",), "https://console.x.ai"),
    "together": KnownProvider(
        "Together", "together", "https://api.together.xyz/v1", ("TOGETHER_API_KEY",), "https://api.together.ai"
    ),
    "azure": KnownProvider(
        "Azure OpenAI",
        "azure",
        "",
        ("AZURE_OPENAI_API_KEY",),
        "https://ai.azure.com",
        url_variable="AZURE_OPENAI_ENDPOINT",
        compatible_path=r"/deployments/|/models$",
    ),
    "bedrock": KnownProvider(
        "Amazon Bedrock",
        "bedrock",
        "",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "https://console.aws.amazon.com/bedrock",
        compatible_path=r"/v1$",
    ),
    "ollama": KnownProvider("Ollama", "openai", "http://localhost:11434/v1", ()),
}
