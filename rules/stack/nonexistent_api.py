"""The code uses an API that these libraries do not have.

## Why it matters
Names from the JavaScript packages and from other frameworks, such as `createMiddleware`, `createAgent` and
`before_tool`, stop the import. An attribute of the state, such as `state.usage`, fails only when the hook runs,
because the state is a plain dict. From deepagents 0.7 on, `backend=` takes no function or class either. A keyword
that a constructor lacks, such as `prompt` or `instructions` for `system_prompt`, stops the build. So does a
`middleware=` that is None or one middleware without a list.

## Example
```python
@before_model
def budget(state, runtime):
    if state.usage["total_tokens"] > 40_000:
        raise RuntimeError("the budget is spent")
```

## Use instead
```python
@before_model
def budget(state, runtime):
    usages = [getattr(message, "usage_metadata", None) for message in state["messages"]]
    if sum(usage["total_tokens"] for usage in usages if usage) > 40_000:
        raise RuntimeError("the budget is spent")
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Fact, Finding, Place, Severity, Snapshot, rule
from stacklint.kit import HookSyntax, Value, guess_hook, nearest, snake_case, user_hooks
from stacklint.kit.code.search import project_of
from stacklint.snapshot import HOOKS, Crash, Site
from stacklint.snapshot.catalogue import CONSTRUCTORS

_MIDDLEWARE = "langchain.agents.middleware"
_HOMES = {
    "create_agent": "langchain.agents",
    "create_deep_agent": "deepagents",
    **dict.fromkeys((*HOOKS, "dynamic_prompt", "hook_config", "AgentMiddleware", "AgentState"), _MIDDLEWARE),
    **dict.fromkeys(("ModelRequest", "ModelResponse"), _MIDDLEWARE),
}
_CHECKED_IN_FULL = ("deepagents", "langchain.agents")
_CHECKED_FOR_KNOWN_NAMES = ("langchain", "langchain_core", "langgraph")
_IMPORT_MACHINERY = {"__getattr__", "import_module"}
_UNKNOWN_KEYWORD = re.compile(r"(?:([\w.]+?)(?:\.__init__)?\(\) )?got an unexpected keyword argument '(\w+)'")
_NO_LIST = re.compile(r"'(\w+)' object is not iterable|must be an iterable, not (\w+)|type '(\w+)' has no len")
_SHARED_KEYWORDS = ("model", "tools", "system_prompt", "middleware", "response_format", "checkpointer", "store")
_DEEP_KEYWORDS = ("subagents", "skills", "memory", "permissions", "backend", "interrupt_on")
_KEYWORD_ADVICE = {
    "write `system_prompt=`": ("prompt", "instructions", "system_message", "state_modifier", "messages_modifier"),
    "write `model=`": ("llm", "chat_model"),
    "write `response_format=`": ("output_schema", "output_type", "structured_output"),
    "write `context_schema=`": ("config_schema",),
    "pass a `@before_model` hook in `middleware=`": ("pre_model_hook",),
    "pass an `@after_model` hook in `middleware=`": ("post_model_hook",),
    "pass a `ModelCallLimitMiddleware` in `middleware=`": ("max_iterations", "max_steps", "max_turns"),
    "put it in the run's config, or in `with_config`": ("recursion_limit", "callbacks", "tags", "metadata"),
    "set it on the model": ("temperature", "max_tokens"),
}


@rule(Severity.ERROR)
def nonexistent_api(snapshot: Snapshot) -> Iterator[Finding]:
    obstacles = [obstacle.crash for agent in snapshot.agents for obstacle in agent.probe.obstacles]
    for crash in filter(None, [snapshot.crash, *obstacles, *snapshot.unrun.crashes]):
        is_own_module = any(source.module == crash.missing_from for source in snapshot.sources.values())
        if crash.place and not is_own_module and (advice := _advice_for(crash)):
            yield Finding(
                f"`{crash.missing_from}` has no `{crash.missing_name}`",
                at=_imported_name(crash.place.sites[0], crash.missing_name, snapshot) or crash.place,
                notes=[f"this raises {crash.type}"],
                help=advice,
                subject=crash.missing_name,
                explains_crash=crash is snapshot.crash,
            )
        if crash.type == "TypeError" and crash.place and (call := project_of(snapshot).value_at(crash.place.sites)):
            yield from _refused_arguments(call, crash, crash.place, explains=crash is snapshot.crash)
    if (stop := snapshot.crash) and stop.place and "Backend factories were removed" in stop.message:
        yield Finding(
            "`backend=` takes no function or class since deepagents 0.7",
            at=stop.place.argument("backend").labelled("this must be an instance"),
            notes=[f"this raises {stop.type}"],
            help="pass the backend itself, such as `StateBackend()`; it needs no `runtime`",
            explains_crash=True,
        )
    for agent in (*snapshot.agents, *snapshot.unrun.holders):
        for hook in user_hooks(agent, snapshot):
            yield from _state_attributes(agent, hook)


def _refused_arguments(call: Value, crash: Crash, place: Place, *, explains: bool) -> Iterator[Finding]:
    names = [name for name in call.library_names() if name.startswith(("deepagents", "langchain", "langgraph"))]
    callee = names[0].rpartition(".")[2] if names else None
    if callee and (keyword := _unknown_keyword(call, callee, crash)):
        yield Finding(
            f"`{callee}` has no parameter `{keyword}`",
            at=place.key(keyword),
            notes=["this raises TypeError"],
            help=_real_keyword(callee, keyword),
            subject=keyword,
            explains_crash=explains,
        )
    elif callee in CONSTRUCTORS and (refused := _NO_LIST.search(crash.message)):
        kind = next(filter(None, refused.groups()))
        for argument in call.keyword_values("middleware"):
            if kind in map(_class_name, argument.origins()):
                yield Finding(
                    f"`middleware=` takes a list, and gets {'None' if kind == 'NoneType' else f'one `{kind}`'}",
                    at=argument.place(),
                    notes=["this raises TypeError"],
                    help="pass an empty list in place of None" if kind == "NoneType" else "put it in a list",
                    explains_crash=explains,
                )


def _unknown_keyword(call: Value, callee: str, crash: Crash) -> str | None:
    """The worker binds the arguments of `create_agent` itself. That error does not name the function."""
    if unknown := _UNKNOWN_KEYWORD.match(crash.message):
        return unknown[2] if (unknown[1] or "create_agent") == callee else None
    given = (name for name in _KEYWORD_ADVICE["write `model=`"] if any(call.keyword_values(name)))
    return next(given, None) if crash.message == "missing a required argument: 'model'" else None


def _class_name(origin: Value) -> str:
    """LangChain names the class of a decorated hook after the function."""
    if isinstance(origin.node, ast.Constant):
        return type(origin.node.value).__name__
    return "NoneType" if origin.called() == "get" else getattr(origin.node, "name", None) or origin.called()


def _real_keyword(callee: str, keyword: str) -> str:
    if callee in CONSTRUCTORS:
        is_deep = callee == "create_deep_agent"
        if advice := next((advice for advice, names in _KEYWORD_ADVICE.items() if keyword in names), None):
            return advice
        if keyword in _DEEP_KEYWORDS and not is_deep:
            return "only `create_deep_agent` has it; use that, or pass the middleware that does this job"
        meant = nearest(keyword, {*_SHARED_KEYWORDS, *(_DEEP_KEYWORDS if is_deep else ())})
        if meant and meant != keyword:
            return f"write `{meant}=`"
    return "check the name, and that the installed version has it"


def _advice_for(crash: Crash) -> str | None:
    """The next step after a crash. None unless the user's own line asked one of the agent libraries for a name."""
    name, module = crash.missing_name, crash.missing_from
    if not name or not module or not all(each in _IMPORT_MACHINERY or each[0] == "_" for each in crash.functions):
        return None
    in_full = any(f"{module}.".startswith(f"{package}.") for package in _CHECKED_IN_FULL)
    if not in_full and module.partition(".")[0] not in _CHECKED_FOR_KNOWN_NAMES:
        return None
    return _real_api(name) or ("check the name, and that the installed version has it" if in_full else None)


def _imported_name(statement: Site, name: str | None, snapshot: Snapshot) -> Place | None:
    source = snapshot.sources.get(statement.path)
    for node in source.nodes if source else ():
        if source and isinstance(node, ast.ImportFrom) and node.lineno == statement.line:
            return next((source.place_of(alias) for alias in node.names if alias.name == name), None)
    return None


def _real_api(name: str) -> str | None:
    plain = snake_case(name)
    if plain in ("create_middleware", "middleware", "base_middleware", "define_middleware"):
        return f"subclass `AgentMiddleware`, or use a decorator such as `@before_model`; both are in `{_MIDDLEWARE}`"
    guess = guess_hook(name)
    hook = guess.hook if guess else None
    spelled = (name, plain, plain.removeprefix("async_"), hook, hook and hook[1:], plain[1:])
    real = next((each for each in spelled if each in _HOMES), None)
    return real and f"use `{real}`, from `{_HOMES[real]}`"


def _state_attributes(agent: Agent, hook: HookSyntax) -> Iterator[Finding]:
    for value in hook.walk():
        node = value.node
        if not isinstance(node, ast.Attribute) or hasattr(dict, node.attr):
            continue
        paths = hook.paths_of(value.at(node.value))
        if paths and paths <= set(hook.STATE) and not _is_guarded(hook, value):
            yield Finding(
                f"the state is a dict, and has no attribute `{node.attr}`",
                at=value.place(),
                notes=["this raises AttributeError when the hook runs"],
                help=_how_to_read(agent, ast.unparse(node.value), node.attr),
                agent=agent,
                subject=hook.layer.name,
            )


def _is_guarded(hook: HookSyntax, attribute: Value) -> bool:
    """The code allows for a state that is no dict, or catches the error."""
    for node in attribute.body.nodes:
        match node:
            case ast.Call(func=ast.Name(id="hasattr" | "isinstance"), args=[checked, *_]):
                if hook.stands_for(attribute.at(checked), *hook.STATE):
                    return True
    return attribute.catcher("AttributeError") is not None


def _how_to_read(agent: Agent, state: str, name: str) -> str:
    if "usage" in name or "tokens" in name:
        return f'add up the `usage_metadata` of the AI messages in `{state}["messages"]`'
    if key := nearest(name, agent.state_keys if agent.knows(Fact.STATE_KEYS) else ["messages"]):
        return f'write `{state}["{key}"]`'
    return f'declare `{name}` in a `state_schema`, and read it as `{state}.get("{name}")`'
