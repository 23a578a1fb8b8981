"""Well-known providers, for setting one up without looking anything up."""

from dataclasses import dataclass

from council_tui.core.domain.token_cost import BillingType
from council_tui.core.providers.roster.members import WireFormat

PI_INSTALL = "npm install -g @earendil-works/pi-coding-agent"


@dataclass(frozen=True)
class Preset:
    name: str
    label: str
    base_url: str
    # Where its key usually is, most usual first. Empty for a server that needs none.
    key_variables: tuple[str, ...] = ()
    format: WireFormat = "openai"

    @property
    def billing(self) -> BillingType:
        return "metered" if self.key_variables else "free"


PRESETS = (
    Preset("openai", "OpenAI", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "responses"),
    Preset(
        "anthropic", "Anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic"
    ),
    Preset(
        "gemini",
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    Preset("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    Preset("deepseek", "DeepSeek", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    Preset(
        "zhipu",
        "Zhipu",
        "https://open.bigmodel.cn/api/paas/v4",
        ("ZHIPUAI_API_KEY", "ZHIPU_API_KEY", "GLM_API_KEY"),
    ),
    Preset("moonshot", "Moonshot", "https://api.moonshot.ai/v1", ("MOONSHOT_API_KEY",)),
    Preset(
        "qwen",
        "Qwen",
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        ("DASHSCOPE_API_KEY",),
    ),
    Preset("ollama", "Ollama", "http://localhost:11434/v1"),
    Preset("llamacpp", "llama.cpp", "http://localhost:8080/v1"),
    Preset("lmstudio", "LM Studio", "http://localhost:1234/v1"),
)
