"""The tools that the code of another tool, a hook or a node may run by itself."""

import ast
import fnmatch
import functools
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool

from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.snapshot.policy import ANY_NAME
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.given import given_as_tools
from stacklint.syntax.scopes import AnyFunction, last_name
from stacklint.worker.describe.tools.registered import implementation
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.names import TOOL_ARUN, TOOL_RUN
from stacklint.worker.load.goal import goal
from stacklint.worker.probe.policy.tool_bodies import other_names_of, unwrapped_bodies
from stacklint.worker.probe.proof.branches import holds
from stacklint.worker.probe.proof.constants import Changes, Uses
from stacklint.worker.probe.proof.function_facts import facts_of, name_in
from stacklint.worker.probe.proof.reachable import CORE_PACKAGES, Reachable, is_graph
from stacklint.worker.probe.proof.root_code import is_stock
from stacklint.worker.probe.proof.run_code import RunCode, project_names
from stacklint.worker.probe.proof.tool_functions import bodies_of
from stacklint.worker.probe.rehearsal.tools import ENTRIES
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import source_of, users_namespaces
from stacklint.worker.source.functions import closure_of, is_users, package_of, syntax_of
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.tree import as_list

_ONLY_NAMING_TOOLS = (
    "AutoModeMiddleware", "LLMToolEmulator", "ProviderToolSearchMiddleware", "SubAgentMiddleware",
    "ToolErrorMiddleware", "ToolRetryMiddleware", "ToolSearchMiddleware",
)  # fmt: skip
"""The stock middleware that is given tools, and is known to run none of them by itself."""
_CALLED_BY_LIBRARY = (TOOL_RUN.name, TOOL_ARUN.name, *ENTRIES, "__call__")
_MAKING_TOOLS = ("tool", "from_function", "StructuredTool", "Tool")
_FETCHING_TOOLS = {"get_tools", "load_mcp_tools", "call_tool"}
_HOLDING_TOOLS = {"tool", "tools", "tools_by_name"}
"""The attributes under which a request, a runtime or a node hands out tools."""


def tools_reached_by(first: Any, at_hand: Mapping[str, Any], run: RunCode, *, binds: bool = False) -> Iterator[str]:
    """The tools that its code gets at and may run, and those that they may run.

    `at_hand` are those that a request hands out. Code that `binds` tools to a model is judged by itself.
    """
    owners = [first, *_given_to_library(first, run)]
    yield from map(tool_name, owners[1:])
    for owner in owners:
        yield from other_names_of(owner, run) if is_a(owner, "BaseTool") else ()
        code, context = run.code_of(owner), run.invocation.context
        if "context" in code.words and is_users(context) and not holds(owners, context):
            owners += [context] if code.words & set(dir(context)) - set(dir(object)) else []
        steps = [each for each in code.tools if is_a(owner, "BaseTool") and code.is_step_of_chain(each)]
        is_runnable = is_a(owner, "BaseTool") and _is_chain(owner)
        if not (code.functions or code.unread or is_runnable or steps or any(map(is_graph, code.objects.values()))):
            continue
        yield from (name for name in tools_made_by(code, run.changes) if name != getattr(first, "name", None))
        yield from _named_by_policy(code, run)
        own = run.uses_by(owner)
        yield from _handed_over_later(own, getattr(first, "name", None))
        only_binds = binds and owner is first
        if code.unread or (code.words & _HOLDING_TOOLS and _may_run_given_tools(owner, run, only_binds=only_binds)):
            yield from (name for name, tool in at_hand.items() if tool is not first)
        offered = getattr(owner, "tools", ()) if is_a(owner, "AgentMiddleware") else ()
        uses = own if only_binds else run.changes.uses
        held = [
            each
            for each in code.tools
            if code.reflects
            or not (code.functions or only_binds)
            or (
                (names := code.names_of(each))
                and names & (run.changes.runs if holds(offered, each) else own.called | uses.runs | uses.touched)
            )
        ]
        others = (each for each in run.project_tools if _calls_body(code, each, run) or _is_passed_in(each, code, own))
        for tool in (*held, *steps, *others):
            if not any(tool is each for each in owners):
                owners.append(tool)
                yield tool.name


def _may_run_given_tools(owner: Any, run: RunCode, *, only_binds: bool) -> bool:
    """Those that a request, a runtime or a node hands out."""
    if not (is_users(owner) or any(map(is_users, run.code_of(owner).functions.values()))):
        return False
    own = run.uses_by(owner)
    has_hooks = any(is_a(owner, each) for each in ("AgentMiddleware", "BaseCallbackHandler", "BaseChatModel"))
    touched = own.touched if only_binds or own.runs_anything or not has_hooks else set()
    return bool(run.code_of(owner).words & _HOLDING_TOOLS & ((own if only_binds else run.changes).runs | touched))


def _handed_over_later(own: Uses, own_name: str | None) -> Iterator[str]:
    """By code that has not run, to a variable that this code runs or calls a method of."""
    holders = project_names().late_holders
    used = holders.keys() & (own.runs | own.called | own.asked) if holders else ()
    for name in sorted({name for each in used for name in holders[each]}):
        yield from (each for each in tools_named(name) if each != own_name)


def tools_named(variable: str) -> list[str]:
    """The names of the tools that the user's modules have under that name. A function gives a tool its own."""
    values = (space.get(variable) for space in users_namespaces())
    return [each.name for each in values if each is not None and is_a(each, "BaseTool")] or [variable]


def _is_passed_in(tool: Any, code: Reachable, own: Uses) -> bool:
    """Under its own name, or as a method of a service, by whoever invokes the agent."""
    if code.words.isdisjoint(("configurable", "context")):
        return False
    methods = {body.__name__ for body in bodies_of(tool) if is_users(getattr(body, "__self__", None))}
    methods.difference_update(_CALLED_BY_LIBRARY)
    return tool.name in own.runs or bool(methods and methods & own.called)


def _named_by_policy(code: Reachable, run: RunCode) -> Iterator[str]:
    """A function with the name of a tool that is not here may be that tool in another file or scenario."""
    job = current.job
    named, present = {*job.tried, *(name for name, _ in job.tried_calls)}, {tool.name for tool in run.tools}
    for function in (each for each in code.functions.values() if each.__name__ not in present and is_users(each)):
        name = function.__name__
        is_matched = any(fnmatch.fnmatchcase(name, each) for each in job.tried)
        is_wanted = name in named or (is_matched and name in _tool_functions(function.__code__.co_filename))
        if is_wanted and (code.reflects or code.names_of(function) & (run.changes.called | run.changes.touched)):
            yield name


@functools.cache
def _tool_functions(path: str) -> set[str]:
    """A pattern may match a mere helper, so the function must be given as a tool somewhere."""
    sources = filter(None, (source_of(path), goal.source))
    return {*project_names().tool_functions, *(name for source in sources for name in given_as_tools(source))}


@functools.cache
def tools_made_by(code: Reachable, changes: Changes) -> list[str]:
    return list(_tools_made_by(code, changes))


def _tools_made_by(code: Reachable, changes: Changes) -> Iterator[str]:
    """By the functions and the classes that the run itself calls. `ANY_NAME` for a name that is computed."""
    entries = {*_CALLED_BY_LIBRARY, *dir(AgentMiddleware)}
    own = {each.__name__ for each in code.functions.values() if each.__name__ not in each.__code__.co_names}
    if not code.words.isdisjoint((*CONSTRUCTORS, "create_react_agent")) or code.words & _FETCHING_TOOLS - own:
        yield ANY_NAME  # It builds an agent or asks a server as it runs, for whatever tools.
    for syntax, function in code.functions.items():
        if made := _tools_made_in(syntax):
            names = code.names_of(function)
            is_entry = not names or function.__name__ in entries
            yield from made if is_entry or code.reflects or names & changes.called or names & changes.touched else ()
    for kind in (each for each in code.objects.values() if issubclass(type(each), type)):
        if BaseTool in kind.__mro__ and code.names_of(kind) & changes.called:
            yield from [name] if isinstance(name := kind.model_fields["name"].default, str) else []


@functools.cache
def _tools_made_in(function: AnyFunction) -> list[str]:
    return [name for node in facts_of(function).nodes[1:] for name in _tool_made_at(node, function)]


def _tool_made_at(node: ast.AST, around: ast.AST) -> Iterator[str]:
    if isinstance(node, FunctionNode):
        makers = [each for each in node.decorator_list if last_name(each) == "tool"]
        yield from (node.name for each in makers if not getattr(each, "args", None))
    elif isinstance(node, ast.Call) and last_name(node) in _MAKING_TOOLS:
        given = [*(each.value for each in node.keywords if each.arg == "name"), *node.args[:1]]
        given += (each.value for each in node.keywords if each.arg in ("func", "coroutine"))
        if given and node not in getattr(around, "decorator_list", ()):
            defined = {each.name for each in ast.walk(around) if isinstance(each, FunctionNode)}
            is_plain = isinstance(given[0], ast.Constant) or getattr(given[0], "id", None) in defined
            yield str(name_in(given[0])) if is_plain else ANY_NAME


def _given_to_library(layer: Any, run: RunCode) -> list[Any]:
    """The tools that a library's layer keeps to itself, as `RubricMiddleware` does for its grader."""
    if not is_a(layer, "AgentMiddleware") or any(is_a(layer, name) for name in _ONLY_NAMING_TOOLS):
        return []
    code, creation = run.code_of(layer), creation_of(layer)
    held = [tool for tool in code.tools if not code.names_of(tool)]
    held += filter(callable, as_list(creation.arguments.get("tools"))) if creation and is_stock(layer) else ()
    offered = {id(tool) for tool in getattr(layer, "tools", ())}
    return [each for each in held if id(each) not in offered and package_of(implementation(each)) not in CORE_PACKAGES]


def _calls_body(code: Reachable, tool: Any, run: RunCode) -> bool:
    """As a plain function, as a new instance of its class, or as a new tool from the function that has made it."""
    body = _bodies_by_tool(run)[id(tool)]
    if any(key in code.objects and calls & code.methods_called for key, calls in body.calls_by_subclass.items()):
        return True
    reached = [each for key, each in body.works.items() if key in code.objects]
    reached += (
        each for syntax in body.written if syntax not in code.functions for each in code.definers.get(syntax, ())
    )
    uses = (run.changes.called, run.changes.touched, run.changes.asked)
    if any(code.is_step_of_chain(each) and not code.names_of(each) for each in reached):
        return True
    return any(code.reflects or code.names_of(each) & used for each in reached for used in uses)


class _Body:
    """The functions or the class behind a tool, worked out once for all the code that may call them."""

    def __init__(self, tool: Any, run: RunCode) -> None:
        functions = _functions_of(tool, run)
        works = functions if vars(tool).get("func") or vars(tool).get("coroutine") else [type(tool)]
        self.works = {id(each): each for each in works if is_users(each)}
        own = [each for each in functions if is_users(each) and type(each) is FunctionType]
        self.written = list(filter(None, (syntax_of(each.__code__) for each in own)))
        owners = ("super", type(tool).__name__)
        self.calls_by_subclass = {id(each): {(owner, each.__name__) for owner in owners} for each in own}


@functools.cache
def _bodies_by_tool(run: RunCode) -> dict[int, _Body]:
    return {id(tool): _Body(tool, run) for tool in run.project_tools}


def _functions_of(tool: Any, run: RunCode) -> list[Any]:
    """With the steps of a chain that was made into it."""
    functions = unwrapped_bodies(tool)
    others = [each for each in functions if type(each) is FunctionType and not is_users(each)]
    held = (value for each in others for value in closure_of(each).values())
    if others and (_is_chain(tool) or any(is_a(each, "Runnable") for each in held)):
        code = run.code_of(tool)
        functions += [each for each in code.functions.values() if not (code.names_of(each) or holds(functions, each))]
    return functions


def _is_chain(tool: Any) -> bool:
    return any(is_a(getattr(each, "__self__", None), "Runnable") for each in bodies_of(tool))
