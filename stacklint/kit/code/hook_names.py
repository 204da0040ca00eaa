"""Which hook a wrong name was meant to be."""

import difflib
from dataclasses import dataclass

from stacklint.snapshot import HOOKS
from stacklint.snapshot.hooks import HOOK_NAMES
from stacklint.wording import listed, snake_case

_TIMES = {
    **dict.fromkeys(("before", "pre", "start"), "before"),
    **dict.fromkeys(("after", "post", "end", "finish"), "after"),
    **dict.fromkeys(("wrap", "around", "modify", "on"), "wrap"),
}
_SUBJECTS = {
    **dict.fromkeys(("tool", "tools"), "tool"),
    **dict.fromkeys(("model", "llm", "request", "response"), "model"),
    **dict.fromkeys(("agent", "run", "invoke"), "agent"),
}
_FILLERS = {"call", "calls", "hook", "use", "execution", "execute", "result", "error", "async", "sync", "chat"}
_OPENERS = set(_TIMES) - {"start", "end", "finish"}
_SURE_TIMES = {"before", "after", "wrap", "modify"}
_SURE_SUBJECTS = {"tool", "tools", "model", "llm", "agent"}
_TYPO_SIMILARITY = 0.88


@dataclass(frozen=True)
class Guess:
    hook: str | None
    is_certain: bool

    @property
    def advice(self) -> str:
        if self.hook is None:
            return f"call it from one of the hooks: {listed(HOOKS, 'or')}"
        if self.hook.endswith("wrap_tool_call"):
            return f"use `{self.hook}(request, handler)`, where `handler(request)` runs the tool"
        if self.hook.endswith("wrap_model_call"):
            return f"use `{self.hook}(request, handler)`, where `handler(request)` calls the model"
        return f"the hook is called `{self.hook}`"


def guess_hook(name: str) -> Guess | None:
    """The hook that a name was meant to be. None for a real hook, and for a name that does not look like one."""
    if name in HOOK_NAMES or name.startswith("_"):
        return None
    words = snake_case(name).split("_")
    is_async = "async" in words or (words[0] not in _TIMES and words[0].removeprefix("a") in _TIMES)
    if words[0].removeprefix("a") in _TIMES:
        words[0] = words[0].removeprefix("a")
    words = [word for word in words if word not in _FILLERS and word != "a"]
    if event := _event_of(words):
        is_certain = words[0] in _SURE_TIMES and words[1] in _SURE_SUBJECTS
        return Guess(f"a{event}" if is_async else event, is_certain)
    if typos := difflib.get_close_matches(name, sorted(HOOK_NAMES), n=1, cutoff=_TYPO_SIMILARITY):
        return Guess(typos[0], is_certain=False)
    return Guess(None, is_certain=False) if len(words) > 1 and words[0] in ("before", "after") else None


def _event_of(words: list[str]) -> str | None:
    """For a name that says only when and around what, such as `pre_llm` or `on_agent_end`."""
    if len(words) < 2 or words[0] not in _OPENERS or words[1] not in _SUBJECTS:
        return None
    if not all(word in _TIMES or word in _SUBJECTS for word in words):
        return None
    time = [_TIMES[word] for word in words if word in _TIMES][-1]
    subject = _SUBJECTS[words[1]]
    if subject == "tool" or (subject, time) == ("model", "wrap"):
        return f"wrap_{subject}_call"
    return f"after_{subject}" if time == "after" else f"before_{subject}"
