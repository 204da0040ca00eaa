"""All the code that a run of one root agent may get to, and what that code can change."""

import ast
import dataclasses
import functools
import inspect
import sys
import typing
from collections import defaultdict
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool
from langgraph.types import Command

from stacklint.snapshot import Agent
from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.syntax.builders import called_name
from stacklint.syntax.given import keys_bound_in
from stacklint.syntax.scopes import AnyFunction
from stacklint.worker import spy
from stacklint.worker.describe.stack.hooks import called_and_decorator, hook_names
from stacklint.worker.describe.tools.registered import implementation
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.detect import jump_attribute
from stacklint.worker.probe.proof.branches import holds
from stacklint.worker.probe.proof.callbacks import users_callbacks
from stacklint.worker.probe.proof.constants import CHANGING_METHODS
from stacklint.worker.probe.proof.function_facts import facts_of, name_in
from stacklint.worker.probe.proof.reachable import CORE_PACKAGES, Reachable, is_graph
from stacklint.worker.probe.proof.run_code import (
    RunCode,
    builds_by_builder,
    changes_by_any_graph,
    members_of_graph,
    project_names,
)
from stacklint.worker.probe.proof.tool_functions import bodies_of
from stacklint.worker.probe.rebuild import RootAgent, with_default_context
from stacklint.worker.probe.rehearsal.tool_results import built_in_name
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import imported_sources
from stacklint.worker.source.functions import is_users, members_of, package_of
from stacklint.worker.spy.tree import LiveAgent, as_list, builder_of

ToolCallRequest = sys.modules[ToolRuntime.__module__].ToolCallRequest  # Both have moved from one package to another.
REQUEST_FIELDS = ("tool_call", "tool", "state", "runtime")
_STOCK_MODULES = ("langchain.agents.middleware", "deepagents.middleware")
"""Not the middleware of the shipped profiles, which edits calls."""
_WRITING_NO_FILES = frozenset((
    *CORE_PACKAGES, "__future__", "_abc", "_functools", "_operator", "_thread", "abc", "aiohttp", "asyncio", "base64",
    "builtins", "collections", "contextlib", "contextvars", "copy", "dataclasses", "datetime", "decimal", "enum",
    "fnmatch", "functools", "genericpath", "hashlib", "httpx", "itertools", "json", "logging", "math", "ntpath",
    "operator", "os", "pathlib", "posixpath", "pydantic", "pydantic_core", "pydantic_settings", "random", "re",
    "requests", "shlex", "string", "textwrap", "threading", "time", "tomllib", "types", "typing", "typing_extensions",
    "urllib", "uuid", "yaml",
))  # fmt: skip
"""Or only through the functions that `Changes` knows by name. Any other package may write any file."""
_CALLED_ARGUMENTS = ("model", "checkpointer", "store", "cache", "response_format", "state_schema")
_LOGGING_TO_FILES = ("FileHandler", "fileConfig", "filename=")
_OFF_DISK = ("StateBackend", "StoreBackend", "CompositeBackend")
_DECORATORS = AgentMiddleware.__module__
RUN_METHODS = ("invoke", "stream", "stream_events", "batch", "with_config")
_OTHER_THREADS = ("Thread", "ThreadPoolExecutor", "ThreadPool", "run_in_executor", "run_coroutine_threadsafe", "submit")
"""The ways to run a function without the context of their caller."""
_RUN_OPTIONS = ("context", "config", "configurable", None)
_SETTING_BY_NAME = ("setattr", "__setattr__", "__dict__", "vars", "__init__")
_MAPPING_EDITS = {"setitem", "__setitem__", *(name for name in CHANGING_METHODS if hasattr(dict, name))}


def hook_of(layer: Any, name: str) -> Any:
    return called_and_decorator(layer, name)[0]


def is_stock(layer: Any) -> bool:
    """All of its hooks are the libraries' own, and so are known without being read."""
    hooks = (getattr(hook := hook_of(layer, name), "__func__", hook) for name in hook_names(layer))
    if type(layer).__name__.endswith("PromptCachingMiddleware") and not is_users(layer):
        return True
    overridden = {name for base in type(layer).__mro__ if package_of(base) not in CORE_PACKAGES for name in vars(base)}
    methods = (each for base in type(layer).__mro__ if package_of(base) in CORE_PACKAGES for each in vars(base).items())
    is_altered = any(
        (name in overridden and name[:2] != "__") or (is_users(each) and name not in vars(AgentMiddleware))
        for name, each in methods
        if isinstance(each, FunctionType)
    )
    is_altered |= any(
        isinstance(getattr(type(layer), name, None), property) or name in ("__getattr__", "__getattribute__")
        for name in overridden - set(dir(AgentMiddleware))
    )
    modules = (hook.__globals__["__name__"] if isinstance(hook, FunctionType) else "" for hook in hooks)
    return not is_altered and all(module.startswith(_STOCK_MODULES) for module in modules)


def is_exclusion(layer: Any) -> bool:
    """The library's own guard, by which a profile takes a tool away."""
    return type(layer).__name__.endswith("ToolExclusionMiddleware")


def tools_run_by(agent: LiveAgent) -> Mapping[str, Any]:
    node = agent.graph.builder.nodes.get("tools") if agent.graph is not None else None
    return node.runnable.tools_by_name if node else {}


def lineage_of(agent: LiveAgent) -> list[LiveAgent]:
    return [*lineage_of(agent.parent), agent] if agent.parent else [agent]


def is_an_agent(value: Any) -> bool:
    """An agent is not entered from another's code, since each is tried by itself."""
    if is_a(value, "SubAgentMiddleware") or (is_a(value, "BaseTool") and built_in_name(value) == DELEGATING_TOOL):
        return not is_users(value)
    return is_a(value, "Pregel") and id(builder_of(value)) in builds_by_builder()


def callers_of(agent: LiveAgent) -> list[Any]:
    """The graphs and agents whose own code runs this agent. Not the subagent's graph of which it is a node."""
    around = {id(builder_of(each)) for each in agent.parent.parts} if agent.parent else set()
    callers = _callers_by_builder()[id(agent.graph.builder)] if agent.graph is not None else []
    return [each for each in callers if id(each.builder) not in around]


def callers_of_graph(builder: Any) -> list[Any]:
    """At any depth."""
    return _with_their_callers(list(_callers_by_builder()[id(builder)]))


def _with_their_callers(found: list[Any]) -> list[Any]:
    for graph in found:
        found += [each for each in _callers_by_builder()[id(graph.builder)] if not holds(found, each)]
    return found


@functools.cache
def _callers_by_builder() -> dict[int, list[Any]]:
    callers = defaultdict(list)
    for graph in {id(each.builder): each for each in spy.compiled_graphs}.values():
        own = [*members_of_graph(graph), graph.builder.context_schema, *users_callbacks()]
        for value in Reachable(own, (), lambda each: is_an_agent(each) or is_graph(each)).objects.values():
            if is_graph(value):
                callers[id(builder_of(value))].append(graph)
    return callers


class RootCode(RunCode):
    def __init__(self, root: RootAgent, described: Mapping[tuple[str, ...], Agent]) -> None:
        self.agents = list(root.agent.walk())
        self.described = described
        invocation = with_default_context(root.invocation, root.agent.declared.get("context_schema"))
        self.layers = [layer for agent in self.agents for layer in agent.middleware]
        tools = list({id(each): each for agent in self.agents for each in tools_run_by(agent).values()}.values())
        own = [layer for layer in self.layers if not is_stock(layer)]
        written = [
            *own,
            *(getattr(hook := hook_of(layer, name), "__func__", hook) for layer in own for name in hook_names(layer)),
        ]
        installed = {package_of(each) for each in written if not is_users(each)}
        # The tools of LangChain's own integrations only call their service.
        of_tools = (package_of(each) for tool in tools for each in _installed_bodies(tool))
        installed |= {each for each in of_tools if not each.startswith(("langchain", "langgraph"))}
        packages = frozenset(installed - {*CORE_PACKAGES, "abc", "builtins", "functools"})
        super().__init__(tools, invocation, packages, is_an_agent)
        self._edits: dict[int, set[str]] = {}

    @functools.cached_property
    def code(self) -> Reachable:
        """With the agents that its tools call, and with the graphs that call it."""
        hosted = (part for agent in self.agents for part in agent.parts)
        given = [self.invocation.context, self.invocation.configurable, self.invocation.state, *self.callbacks]
        members = [
            *self.layers,
            *self.tools,
            *hosted,
            *given,
            *(each for graph in self.callers for each in members_of_graph(graph)),
        ]
        entered = {id(builder_of(agent.graph)) for agent in self.agents}
        while True:
            code = Reachable(members, self.packages, is_an_agent)
            called = {id(builder_of(each)): each for each in code.objects.values() if is_a(each, "Pregel")}
            if not (new := called.keys() - entered - {id(None)}):
                return code
            entered |= new
            members += [each for key in new for each in members_of_graph(called[key])]

    @functools.cached_property
    def callers(self) -> list[Any]:
        """The graphs and agents that run one of the agents from a node, a tool or a hook, at any depth."""
        return _with_their_callers([each for agent in self.agents for each in callers_of(agent)])

    @functools.cached_property
    def keeps_context(self) -> bool:
        """No code that runs one of the agents gives it a context or a configuration of its own."""
        if not self.callers and all(agent.graph is not None for agent in self.agents):
            return True
        nodes, held = self.code.nodes, self.code.objects.values()
        runs = [call for call in self.code.calls if called_name(call).endswith(RUN_METHODS)]
        mentions = sum(isinstance(node, ast.Attribute) and node.attr.endswith(RUN_METHODS) for node in nodes)
        given = {each.arg for call in runs for each in call.keywords}
        given |= {name for each in held if type(each) is functools.partial for name in each.keywords}
        given |= {name for each in held if is_a(each, "RunnableBindingBase") for name in (*each.kwargs, *each.config)}
        if not self.code.words.isdisjoint(_OTHER_THREADS) or _hands_on_a_run(self.code):
            return False
        is_configured = any((each.config or {}).get("configurable") for each in held if is_a(each, "Pregel"))
        has_config = any(len(call.args) > (called_name(call) != "with_config") for call in runs)
        return given.isdisjoint(_RUN_OPTIONS) and mentions <= len(runs) and not (is_configured or has_config)

    @functools.cached_property
    def bound_keys(self) -> set[str]:
        """The keys that a `with_config` may give to a copy of one of the agents."""
        return {
            *project_names().bound_keys,
            *(key for each in imported_sources("with_config") for key in keys_bound_in(each)),
        }

    @functools.cached_property
    def callbacks(self) -> list[Any]:
        """The user's objects that the libraries call, other than tools and middleware."""
        settings = (members_of(agent.model).get("callbacks") for agent in self.agents)
        given = [each for setting in settings for each in as_list(getattr(setting, "handlers", setting))]
        parts = (agent.build.arguments.get(name) for agent in self.agents if agent.build for name in _CALLED_ARGUMENTS)
        given += (each for each in parts if any(map(is_users, (each, *_schemas_in(each)))))
        return list({id(each): each for each in (*given, *users_callbacks())}.values())

    @functools.cached_property
    def may_go_to_tools(self) -> bool:
        """Whether a jump, a `Command` or a `Send` may name the node of the tools. LangChain follows it undeclared."""
        code = self.code
        if code.words.isdisjoint(("Send", "goto", "jump_to")) and not any(
            type(each) is Command for each in code.objects.values()
        ):
            return False
        targets = (
            each.value
            for call in code.calls
            if not any(each.arg == "graph" for each in call.keywords)
            for each in call.keywords
            if each.arg == "goto"
        )
        is_computed = any(not isinstance(each, ast.Constant) and name_in(each) != "END" for each in targets)
        is_written = any(isinstance(node, ast.Constant) and node.value == "tools" for node in code.nodes)
        held = (each for each in code.objects.values() if type(each) is str and each == "tools")
        is_held = any(name in code.words and name[:2] != "__" for each in held for name in code.names_of(each))
        return is_computed or is_written or is_held

    @functools.cached_property
    def followed(self) -> frozenset[str]:
        """With the modules of the libraries' classes that the user has changed."""
        bases = (base for layer in self.layers if not is_stock(layer) for base in type(layer).__mro__)
        modules = {base.__module__ for base in bases if package_of(base) in CORE_PACKAGES} - {_DECORATORS}
        return self.packages | modules | {type(layer).__module__ for layer in self.layers if is_exclusion(layer)}

    @functools.cached_property
    def constant_folder(self) -> str:
        """The project, unless a tool or a hook may write files."""
        held = self.code.objects.values()  # With those of the agents that a tool runs.
        works = (getattr(work, "__func__", work) for work in map(implementation, self.code.tools))
        packages = {package_of(inspect.unwrap(work)) for work in works if not is_users(work)}
        backends = [each for agent in self.agents if (each := self.described[agent.route].backend)]
        backends = [each for top in backends for each in (top.default or top, *top.routes.values())]
        may_write = self.changes.writes_files or any(each.kind not in ("state", "store") for each in backends)
        may_write |= "logging" in self.code.libraries and any(map(imported_sources, _LOGGING_TO_FILES))
        may_write |= bool((others := changes_by_any_graph()) and others.writes_files)
        may_write |= any(is_a(each, "BackendProtocol") and type(each).__name__ not in _OFF_DISK for each in held)
        may_write |= not packages | self.code.libraries <= _WRITING_NO_FILES
        may_write |= any(is_a(each, "ShellToolMiddleware") for each in held)
        may_write |= any(".mcp" in str(getattr(implementation(each), "__module__", "")) for each in self.code.tools)
        return "" if may_write else current.job.settings_folder

    def edits_to_requests(self, layer: Any) -> set[str]:
        """The fields of a request for a tool that its code may replace."""
        if id(layer) not in self._edits:
            self._edits[id(layer)] = set() if is_stock(layer) else _replaced_fields(self.code_of(layer))
        return self._edits[id(layer)]


def _schemas_in(response_format: Any) -> list[Any]:
    schema = members_of(response_format).get("schema", response_format)
    return [schema, *typing.get_args(schema)]


def _installed_bodies(tool: Any) -> list[Any]:
    functions = (getattr(each, "__func__", each) for each in bodies_of(tool))
    return [each for each in functions if type(each) is FunctionType and not is_users(each)]


def _hands_on_a_run(code: Reachable) -> bool:
    """Whether a function that may run an agent is given to other code, which may call it in another thread."""
    functions = [each for syntax in code.functions for each in facts_of(syntax).functions]
    called = {each: set(map(called_name, facts_of(each).calls)) for each in functions}
    running = {name for names in called.values() for name in names if name.endswith(RUN_METHODS)}
    runners: set[AnyFunction] = set()
    while new := {each for each, names in called.items() if names & running} - runners:
        runners |= new
        running |= {each.name for each in new if not isinstance(each, ast.Lambda)}
    names = {name for name in running if not name.endswith(RUN_METHODS)}
    plain: set[ast.AST] = {call.func for call in code.calls}
    plain |= {call.args[0] for call in code.calls if called_name(call) == "to_thread" and call.args}
    of_tools = {*dir(BaseTool), *BaseTool.model_fields}
    plain |= {node.value for node in code.nodes if isinstance(node, ast.Attribute) and node.attr in of_tools}
    mentions = (node for node in code.nodes if isinstance(getattr(node, "ctx", None), ast.Load) and node not in plain)
    inner = (each for each in runners if isinstance(each, ast.Lambda) and each not in code.functions)
    return any(name_in(node) in names for node in mentions) or any(each not in plain for each in inner)


def _replaced_fields(code: Reachable) -> set[str]:
    """Python can set a field only by building the request anew, or by spelling the field's name somewhere."""
    setters = {"override", "replace", *code.names_of(dataclasses.replace)}
    makers = {"ToolCallRequest", "__class__", "__replace__", *code.names_of(ToolCallRequest)}
    calls = code.calls
    if code.unread or any(called_name(call) in makers or isinstance(call.func, ast.Call) for call in calls):
        return set(REQUEST_FIELDS)
    direct = [call for call in calls if called_name(call) in setters]
    fields: set[object] = {each.arg for call in direct for each in call.keywords}
    fields |= {node.attr for node in code.nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    mentions = sum(name_in(node) in setters for node in code.nodes)
    if None in fields or mentions > len(direct) or not code.words.isdisjoint(_SETTING_BY_NAME):
        spelled = (node for node in code.nodes if isinstance(node, ast.Constant | ast.keyword | ast.arg))
        fields |= {*map(name_in, spelled), *(each for each in code.objects.values() if type(each) is str)}
    return {name for name in REQUEST_FIELDS if name in fields} | ({"tool_call"} if _edits_a_mapping(code) else set())


def _edits_a_mapping(code: Reachable) -> bool:
    return any(
        (isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load))
        or (isinstance(node, ast.AugAssign) and isinstance(node.op, ast.BitOr))
        or name_in(node) in _MAPPING_EDITS
        for node in code.nodes
    )


def jumps_of(layer: Any, *events: str) -> set[str]:
    hooks_ = (getattr(type(layer), name) for name in hook_names(layer) if name.endswith(events))
    return {jump for hook in hooks_ for jump in getattr(hook, jump_attribute(), ())}
