"""The Modelfile with which Ollama imports a causal export, and prompts it as sumsift does."""

import json

from transformers import GenerationConfig

from sumsift.models.causal.chat import Chat
from sumsift.models.prompts import PLACEHOLDER


def modelfile(chat: Chat, instruction: str, config: GenerationConfig, prompt_tokens: int) -> str:
    # As constants of the template's language, in which a prompt's quotes and braces are only text.
    parts = (f"{{{{ {_quoted(it)} }}}}" for it in chat.template(instruction).split(PLACEHOLDER))
    parameters = [
        ("temperature", 0),
        ("repeat_penalty", 1),
        ("num_predict", config.max_new_tokens),
        ("num_ctx", prompt_tokens + config.max_new_tokens),
        *(("stop", _quoted(chat.tokeniser.decode([end]))) for end in config.eos_token_id),
    ]
    lines = ["FROM .", f'TEMPLATE """{"{{ .Prompt }}".join(parts)}"""']
    return "".join(f"{it}\n" for it in [*lines, *(f"PARAMETER {k} {v}" for k, v in parameters)])


def _quoted(text: object) -> str:
    return json.dumps(text, ensure_ascii=False)
