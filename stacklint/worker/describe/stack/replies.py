"""The shape of a chat model's replies."""

import re
from typing import Any

from stacklint.worker.library import names
from stacklint.worker.spy.tree import is_a


def replies_in_blocks(model: Any) -> bool:
    """Whether even a reply of plain text has a list as its `content`, when no tool is bound."""
    if getattr(model, "output_version", None) == "v1":
        return True
    if is_a(model, "BaseChatOpenAI"):
        return bool(names.USES_RESPONSES.of(model)(model.model_kwargs))
    if is_a(model, "ChatAnthropic"):
        return (model.thinking or {}).get("type") in ("enabled", "adaptive")
    if is_a(model, "ChatGoogleGenerativeAI"):
        return any(int(major) >= 3 for major in re.findall(r"gemini-(\d+)", model.model.lower()))
    return False
