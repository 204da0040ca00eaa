"""The prompt tells the model to use a tool that it is not offered.

## Why it matters
The model either calls the tool and gets an error, or drops that part of its instructions. The usual causes are a
renamed tool, one that the project defines and this agent is not given, `execute` on a backend that cannot run commands,
and `write_todos`, which deepagents stopped adding in 0.7. Loaded memory and skills count as your text too.

The rule is quiet about a tool that the text forbids or calls unavailable, one that a code interpreter offers,
a value of the response schema
or of a tool's parameter, and the actions that an agent without tools is told to plan with.

## Example
```python
create_deep_agent(model, system_prompt="Plan with the write_todos tool.")
```

## Use instead
```python
create_deep_agent(model, system_prompt="Plan with the write_todos tool.", middleware=[TodoListMiddleware()])
```
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from stacklint import Agent, Finding, Request, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import Excuse, Value, nearest, possible_tool, user_hooks
from stacklint.kit.excuses.tools import tool_definition, tools_from_a_caller
from stacklint.kit.queries.agents import unread_documents
from stacklint.kit.queries.prompts import SENTENCE_END, AuthoredText, authored_texts
from stacklint.snapshot import SentTool
from stacklint.snapshot.catalogue import DELEGATING_TOOL, SHELL_TOOL

_DISTINCTIVE = frozenset({"write_todos", "read_todos", "read_file", "write_file", "edit_file"})
_ORDINARY_WORDS = frozenset({"execute", "task", "ls", "glob", "grep", "delete"})
_ADVICE = {
    "write_todos": "add `TodoListMiddleware()` to `middleware=`, or reword the text",
    "execute": "use a backend that can run commands, or reword the text",
}
_MAX_CONTEXT = 160
_NAME = re.compile(r"(?<![A-Za-z0-9_./{$-])[A-Za-z][A-Za-z0-9_]*(?:-[A-Za-z0-9_]+)*(?![A-Za-z0-9_/}]|\.[a-z])")
_CALLED_A_TOOL = re.compile(
    r"""[`'"*]*(?:\(\))?[`'"*]*\s*(?:tool\b(?![ -]?(?:calls?|results?|outputs?|names?)\b)|工具)"""
)
_TOOL_CALLED = re.compile(r"""(?:\b(?:the|your|a) tool(?: named| called)?|工具)\s*[`'"]$""", re.IGNORECASE)
_ORDERED = re.compile(
    r"""(?:\b(?:use|using|call|calling|invoke|run|with|via)|调用|使用|用)\s*(?:the\s+|your\s+)?[`'"*]*$""",
    re.IGNORECASE,
)
_BY_ANOTHER = re.compile(
    r"\b(?:(?<!you )(?:can|will|may|should|must)|which|who|it|they|has|have|(?:ask|tell)\b.* to)\b", re.IGNORECASE
)
_DISCLAIMED_BEFORE = re.compile(
    r"(?:\b(?:not|never|no|without|cannot|avoid|instead of|rather than|refrain|forbidden|prohibited)\b|n['’]t\b)[^,:]*$"
    r"|[不没勿禁][^，：]*$",
    re.IGNORECASE,
)
_LIST_OF_NAMES = re.compile(r"(?:`[^`]*`|\b\w+_\w+)(?: tool)?,|(?<=tools):")
_FORBIDDEN_AFTER = re.compile(
    r"""(?:[`'"*]*(?:, [\w`'"*]+)*,? (?:and|or) )?"""
    r"[^,;:]*\b(?:(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|off[ -]limits|not (?:allowed|permitted))"
    r"|(?:must|should|may|can) ?(?:not|never) be (?:used|called))\b",
    re.IGNORECASE,
)
_PROHIBITION = re.compile(r"\b(?:(?:do|must|should|may) not|don['’]t|never|avoid|cannot|refrain from)\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|when|whenever|unless)\b[^,]*$", re.IGNORECASE)
_TURN = re.compile(r"\b(?:but|instead|then|just|only|always|rather|except|so|you)\b|[:—–]", re.IGNORECASE)
_LAST_ITEM = re.compile(r"""\b(?:or|nor)\b[^,]*$|\band (?:the )?[`'"*]*$""", re.IGNORECASE)
_INNER_ITEM = re.compile(r"""[`'"*]*(?: tool)?(?:,.*)? (?:or|nor)\b""", re.IGNORECASE)
_OF_A_PLAN = re.compile(
    r"\b(?:actions?|operations?|step types?|(?:a|each|every) step|executor|runner)\b", re.IGNORECASE
)
_IN_INTERPRETER = re.compile(r"\btools\.(\w+)\(input\b")
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_BEFORE_FIRST_WORD = re.compile(rf"{_ITEM.pattern}[\s`*]*")
_OWN_TOOLS = re.compile(
    r"[\W\d]*(?:(?:your |available |your available )?tools(?: available(?: to you)?)?"
    r"|you (?:have|can use|may use)\b[^.]* tools)\W*",
    re.IGNORECASE,
)
_OPEN_LINE = re.compile(r"\s*[^#|\s].*[\w,`]\s*")
_DISCLAIMED = re.compile(
    r"\b(?:if|when|where)\b.*\b(?:available|have|present|exists?|enabled|offered|provided)\b"
    r"|\b(?:unavailable|not available|disabled|removed|no longer|does not exist|doesn't exist)\b",
    re.IGNORECASE,
)
_WITHDRAWN = re.compile(
    r"(?<![\w-])([\w-]+)[`'\"*]*(?: tool)? is(?: not|n['’]t| un) ?available\b(?! (?:for|to|on|until|unless))"
)


@dataclass(frozen=True)
class _Mention:
    name: str
    line: int
    sentence: str
    as_tool: bool
    """The text calls it a tool, and it is marked as a name: by quotes, or by an underscore."""
    before_tool: bool
    """The word "tool" follows it."""
    ordered: bool
    """The text says to use or call it."""
    by_another: bool
    """The sentence may tell what someone other than the reader does with it."""
    is_action: bool
    """The text names it as an action of a plan, and does not tell the reader to call it."""
    is_listed: bool = False
    """It opens an item in a list of the reader's own tools."""


@rule(Severity.WARNING, needs=View.SENT, for_nodes=True)
def prompt_unknown_tool(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.automatic or agent.request is None:
        return
    yield from unread_documents(agent)
    harmless = _harmless_names(agent, agent.request, snapshot)
    in_tree = {name for other in snapshot.root_of(agent).walk() for name in other.offered_tools}
    elsewhere = {name for other in snapshot.agents for name in other.offered_tools} - in_tree
    in_code, is_planner = _interpreter_tools(agent.request), not agent.tools
    harmless |= {match[1] for match in _WITHDRAWN.finditer(agent.request.system_prompt)}
    reported = set()
    for text in authored_texts(agent, snapshot):
        for mention in _mentions(text.text):
            name = mention.name
            if name in harmless or (name, text.place) in reported or (text.path and name in in_tree):
                continue
            if _folded(name) in in_code or (is_planner and mention.is_action):
                continue
            # An agent outside the tree may be a delegate all the same, behind a tool that invokes it.
            if name in elsewhere and mention.by_another:
                continue
            is_built_in = name in _DISTINCTIVE or (name in _ORDINARY_WORDS and _names_ordinary_word(mention))
            of_another = (name in in_tree or (name in elsewhere and not text.path)) and _asks_for(mention)
            is_certain = is_built_in or of_another or (mention.as_tool and (not text.path or "_" in name))
            definition = None if is_certain or text.path else _ungiven_tool(mention, agent, snapshot)
            if is_certain or definition:
                reported.add((name, text.place))
                excuse = None if is_built_in else _excuse(name, agent, snapshot)
                if definition and not excuse:
                    excuse = tools_from_a_caller(name, agent, snapshot)
                yield from excuse.doubts if excuse else [_finding(agent, text, mention, definition)]


def _ungiven_tool(mention: _Mention, agent: Agent, snapshot: Snapshot) -> Value | None:
    """Where the project defines the tool that the text asks for. An MCP client may offer it under a prefix."""
    clause = re.split(r"[,:]|\bthen\b", mention.sentence.partition(mention.name)[0])[-1]
    by_another = _BY_ANOTHER.search(re.sub(r"\bit (?=with|via|using|by)", "", clause))
    if not _asks_for(mention) or by_another or any(each.endswith(f"_{mention.name}") for each in agent.offered_tools):
        return None
    return tool_definition(mention.name, snapshot)


def _asks_for(mention: _Mention) -> bool:
    is_marked = "_" in mention.name or f"`{mention.name}`" in mention.sentence
    return (
        is_marked
        and mention.name not in _ORDINARY_WORDS
        and (mention.ordered or mention.before_tool or mention.is_listed)
    )


def _names_ordinary_word(mention: _Mention) -> bool:
    """The words "execute the task" name no tool, but "the execute tool" does."""
    is_marked_order = (
        mention.ordered and f"`{mention.name}`" in mention.sentence and mention.name in (SHELL_TOOL, DELEGATING_TOOL)
    )
    return mention.as_tool or is_marked_order or f"the {mention.name} tool" in mention.sentence.lower()


def _harmless_names(agent: Agent, request: Request, snapshot: Snapshot) -> set[str]:
    names = {name for below in agent.walk() for name in below.offered_tools}
    names |= {other.name for other in snapshot.root_of(agent).walk()}
    names |= {name for tool in request.tools for name in tool.parameters.get("properties") or ()}
    schemas = [request.response_schema, *(tool.parameters for tool in request.tools if _is_users(tool, agent))]
    names |= set(_values_in(schemas))
    # What a middleware of the user's choosing hides now, it may offer later in the run.
    chosen = {layer.name for layer in agent.middleware if layer.origin == "user"}
    return names | {name for layer in request.layers if layer.middleware in chosen for name in layer.tools_removed}


def _is_users(tool: SentTool, agent: Agent) -> bool:
    return tool.name not in agent.tools or agent.owns(agent.tools[tool.name])


def _values_in(schema: Any) -> Iterator[str]:
    """The strings that a JSON schema lets the model choose from."""
    if isinstance(schema, dict):
        choices = [schema.get("const"), *(schema["enum"] if isinstance(schema.get("enum"), list) else ())]
        yield from (choice for choice in choices if isinstance(choice, str))
    if isinstance(schema, dict | list):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from _values_in(inner)


def _interpreter_tools(request: Request) -> set[str]:
    """A code interpreter lists its tools in the prompt, in camel case, as in `tools.refundOrder(input: ...)`."""
    return {_folded(name) for name in _IN_INTERPRETER.findall(request.system_prompt)}


def _folded(name: str) -> str:
    return re.sub("[_-]", "", name).lower()


def _excuse(name: str, agent: Agent, snapshot: Snapshot) -> Excuse | None:
    """A hook may add tools later, a skill may bring its own, and a subagent that we cannot see into may have any."""
    if snapshot.tools_unknown or any(not below.assembled for below in agent.walk()):
        return possible_tool(name, agent, snapshot)
    for hook in user_hooks(agent, snapshot):
        for tools in hook.overridden("tools"):
            is_named = any(getattr(each.node, "name", None) == name for each in tools.dependencies())
            return Excuse(f"`{hook.title}` may add a tool `{name}` here", tools.line(), is_certain=is_named)
    skills = next((layer for layer in agent.user_middleware if layer.is_a("SkillsMiddleware")), None)
    return Excuse(f"a skill may bring a tool `{name}`", skills.place) if skills else None


def _finding(agent: Agent, text: AuthoredText, mention: _Mention, definition: Value | None) -> Finding:
    name = mention.name
    renamed = next((tool.name for tool in agent.user_tools if tool.code_name == name != tool.name), None)
    meant = renamed or (
        None if definition or name in _DISTINCTIVE | _ORDINARY_WORDS else nearest(name, agent.offered_tools)
    )
    return Finding(
        f"{text.title} names the tool `{name}`, which the model is not offered",
        at=text.place_of(name, "not in the request"),
        related=[definition.line("the project defines it here")] if definition else [],
        notes=[text.note(agent, mention.line, mention.sentence)],
        help=_ADVICE.get(name) or (f"did you mean `{meant}`?" if meant else "add the tool, or reword the text"),
        subject=name,
    )


def _mentions(text: str) -> Iterator[_Mention]:
    """Every word that could be a tool's name, except where the text forbids it or allows for its absence."""
    lead, heading, is_under_tools = "", "", False
    for number, line in enumerate(text.split("\n"), 1):
        # A sentence may be wrapped, and the items of a list carry on from the line that introduces it.
        if _ITEM.match(line):
            lead = heading
        elif line.strip():
            is_under_tools = bool(_OWN_TOOLS.fullmatch(SENTENCE_END.split(line.rstrip())[-1][:_MAX_CONTEXT]))
            heading = line.rstrip(" :*") + " " if line.rstrip(" *").endswith(":") else ""
            lead = "" if line.lstrip()[0].isupper() else lead
        item = _BEFORE_FIRST_WORD.match(line) if is_under_tools else None
        listed = _NAME.match(line[item.end() :]) if item else None
        for sentence in SENTENCE_END.split(line):
            is_candidate = "_" in sentence or re.search("tool|工具|`", sentence)
            if is_candidate and not _DISCLAIMED.search(f"{lead}{sentence}"[:1000]):
                for mention in _in_sentence(sentence, number, SENTENCE_END.split(lead)[-1]):
                    yield replace(mention, is_listed=True) if listed and listed[0] == mention.name else mention
            lead, last = "", f"{lead}{sentence} "
        lead = last[-_MAX_CONTEXT:] if _OPEN_LINE.fullmatch(line) else ""


def _in_sentence(sentence: str, line: int, lead: str) -> Iterator[_Mention]:
    for match in _NAME.finditer(sentence):
        before = sentence[max(match.start() - 80, 0) : match.start()]
        context = _LIST_OF_NAMES.sub("", f"{lead}{sentence[: match.start()]}"[-_MAX_CONTEXT:])
        told, after = f"{lead}{sentence[: match.start()]}"[-2 * _MAX_CONTEXT :], sentence[match.end() :][:_MAX_CONTEXT]
        if _DISCLAIMED_BEFORE.search(context) or _FORBIDDEN_AFTER.match(after) or _is_in_forbidden_list(told, after):
            continue
        before_tool = bool(_CALLED_A_TOOL.match(sentence, match.end()))
        is_marked = "_" in match[0] or before.endswith("`")
        as_tool = is_marked and (before_tool or bool(_TOOL_CALLED.search(before)))
        ordered, by_another = bool(_ORDERED.search(before)), bool(_BY_ANOTHER.search(before))
        is_action = bool(_OF_A_PLAN.search(told)) and not ((ordered or as_tool) and not by_another)
        yield _Mention(match[0], line, sentence.strip(), as_tool, before_tool, ordered, by_another, is_action)


def _is_in_forbidden_list(before: str, after: str) -> bool:
    """As in "never browse, run tests or call X". In "do not guess, call X" the comma ends the prohibition."""
    start = max(_PROHIBITION.finditer(before), key=lambda each: each.start(), default=None)
    if start is None or _CONDITION.search(before[: start.start()]) or _TURN.search(before, start.end()):
        return False
    is_bare = bool(re.search(r""", (?:the )?[`'"*]*$""", before))
    return bool(_LAST_ITEM.search(before, start.end()) or (is_bare and _INNER_ITEM.match(after)))
