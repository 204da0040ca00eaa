"""The prompt forbids the `general-purpose` subagent, which is still offered.

## Why it matters
deepagents adds that subagent by itself, with the parent's tools, and the `task` tool describes it as fit for any work.
The model gets two orders that disagree, and a call runs if it follows the wrong one. The same holds for a prompt that
forbids all delegation. A prohibition with a condition, such as "not for legal questions", is not reported.

## Example
```python
create_deep_agent(model, system_prompt="Never use the general-purpose subagent.", subagents=[lawyer])
```

## Use instead
```python
no_default = GeneralPurposeSubagentProfile(enabled=False)
register_harness_profile("anthropic:claude-sonnet-4-6", HarnessProfile(general_purpose_subagent=no_default))
create_deep_agent("anthropic:claude-sonnet-4-6", subagents=[lawyer])
```
"""

import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import user_hooks
from stacklint.kit.queries.prompts import SENTENCE_END, authored_prompts
from stacklint.snapshot.catalogue import DELEGATING_TOOL

_NEVER = (
    r"(?:\b(?:never|(?:do|must|should|may) \**not|don['’]t|avoid|not allowed to|forbidden to)\b\W*(?:ever )?"
    r"|不要|禁止|不得|严禁)"
)
_VERB = (
    r"(?:us(?:e|ing)|call(?:ing)?|invok(?:e|ing)|spawn(?:ing)?|launch(?:ing)?|pick|choose|select|使用|调用"
    r"|(?:delegat(?:e|ing)|hand|send|route|dispatch|fall back)(?: (?:any )?(?:work|tasks?|anything))? to)"
)
_MARKS = r"""[`'"*\s]*"""
_DEFAULT = (
    rf"(?:the |a |any )?(?:default |built-in )?(?:subagent_type ?=)?{_MARKS}general[-_ ]purpose{_MARKS}"
    r"(?:sub-? ?agents?|agents?|子代理|子智能体)?(?: type)?"
)
_END = (
    rf"{_MARKS}(?:at all|ever|for any\w*(?: \w+)?|under any \w+)?\s*"
    r"(?:[.!;:(—–，]|- |,|$)(?! ?(?:unless|except|if|when|but|only)\b)"
)
"""No condition follows."""
_FORBIDS_DEFAULT = re.compile(
    rf"{_NEVER}(?:{_VERB}(?: or {_VERB})?)?\s*{_DEFAULT}{_END}"
    rf"|{_DEFAULT}\s*(?:(?:must|should) (?:not|never) be (?:used|called)"
    rf"|is (?:strictly )?(?:forbidden|prohibited|disabled|off[ -]limits|not (?:allowed|permitted|available))){_END}",
    re.IGNORECASE,
)
_FORBIDS_ALL = re.compile(
    rf"{_NEVER}(?:{_VERB}\s*(?:the {_MARKS}{DELEGATING_TOOL}{_MARKS} tool|(?:any )?sub-?agents)|delegate){_END}",
    re.IGNORECASE,
)
_DELEGATION = re.compile(rf"{DELEGATING_TOOL}{_MARKS} tool|sub-?agent|delegat", re.IGNORECASE)
_CONDITION = re.compile(
    r"\b(?:if|when|whenever|unless|for|while|during|once|after|before|until|otherwise|in)\b", re.IGNORECASE
)


@rule(Severity.WARNING, needs=View.SENT)
def unwanted_default_subagent(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    default = next((each for each in agent.subagents if each.automatic), None)
    if default is None or DELEGATING_TOOL not in agent.offered_tools:
        return
    for text in authored_prompts(agent, snapshot):
        # With subagents of one's own, or with other words on delegation, to forbid it all is meant for some case.
        is_only_word = len(agent.subagents) == 1 and not _DELEGATION.search(_FORBIDS_ALL.sub("", text.text))
        for pattern in (_FORBIDS_DEFAULT, _FORBIDS_ALL) if is_only_word else (_FORBIDS_DEFAULT,):
            order = next(_orders(pattern, text.text), None)
            if order and not _is_refused_by_a_hook(default.name, agent, snapshot):
                yield Finding(
                    f"the prompt forbids the `{default.name}` subagent, which is still offered",
                    at=text.place_of(order[0], "only the text forbids it"),
                    notes=[text.note(agent, 0, order.string)],
                    help="register a `HarnessProfile` for the model, with "
                    "`general_purpose_subagent=GeneralPurposeSubagentProfile(enabled=False)`",
                )
                return


def _orders(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The prohibitions that hold always: no condition opens the sentence, or the list that it is in."""
    lead = ""
    for line in text.split("\n"):
        is_item = bool(re.match(r"\s*(?:[-*+]|\d+[.)])\s", line))
        for sentence in SENTENCE_END.split(line):
            order = pattern.search(sentence)
            if order and not _CONDITION.search(f"{lead if is_item else ''} {sentence[: order.start()]}"):
                yield order
        if line.strip() and not is_item:
            lead = SENTENCE_END.split(line.rstrip())[-1]


def _is_refused_by_a_hook(name: str, agent: Agent, snapshot: Snapshot) -> bool:
    hooks = user_hooks(agent, snapshot, "wrap_tool_call", "after_model")
    spelt = {text for hook in hooks for value in hook.walk() for text in value.strings()}
    return not spelt.isdisjoint({name, "subagent_type", DELEGATING_TOOL})
