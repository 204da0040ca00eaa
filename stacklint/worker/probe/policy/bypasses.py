"""The ways in which a tool can run without the model calling it through the agent's own stack."""

import ast
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from stacklint.snapshot import Problem
from stacklint.snapshot.catalogue import FILE_TOOLS, SHELL_TOOL
from stacklint.snapshot.policy import ANY_NAME
from stacklint.worker.describe.stack.hooks import hook_names
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.policy.limits import Limits
from stacklint.worker.probe.policy.per_request import added_later, decided_by_request, kept_between_requests
from stacklint.worker.probe.policy.tool_runs import tools_reached_by
from stacklint.worker.probe.proof.function_facts import name_in
from stacklint.worker.probe.proof.reachable import Reachable
from stacklint.worker.probe.proof.root_code import RootCode, is_an_agent, is_stock, tools_run_by
from stacklint.worker.probe.proof.run_code import members_of_graph
from stacklint.worker.probe.proof.tool_functions import bodies_of
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import is_users, members_of
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import LiveAgent

HOSTED_SERVERS = ("mcp", "mcp_toolset")
"""OpenAI's and Anthropic's types of tool that stand for all the tools of an MCP server."""
_HOSTED_TOOL = re.compile(
    r"(web|file|google|x)_search|web_fetch|url_context|code_(execution|interpreter)|image_generation"
)
_BUILDING = "may build an agent or get tools as it runs, so its tools are unknown"
_SERVERS = "mcp_servers"


@dataclass(frozen=True)
class SideRoute:
    tool: str
    """`ANY_NAME` if it may be any."""
    cause: Problem
    through: tuple[str, ...] = ()
    """The tools of which the model must call one first. Empty if a hook does it unbidden."""


def bypasses_of(agent: LiveAgent, run: RootCode, limits: Limits) -> Iterator[SideRoute]:
    if _has_hosted_server(agent, run):
        message = f"the provider calls an MCP server for `{agent.name}`, so its tools are unknown"
        yield SideRoute(ANY_NAME, Problem(message, place=agent.place, kind="hosted"))
    sites = agent.call.place.sites if agent.kind in ("deep", "plain") else ()
    yield from (
        SideRoute(name, cause, (name,)) for name, cause in added_later(sites) if name not in tools_run_by(agent)
    )
    cause = kept_between_requests(sites, run.code) if sites else None
    if cause := cause or decided_by_request(sites, may_ask="interrupt" in run.code.words):
        yield SideRoute(ANY_NAME, cause)
    elif cause := decided_by_request(sites, may_ask=True, of_backend=True) or _backend_swap(agent, run):
        absent = {SHELL_TOOL, *itertools.chain(*FILE_TOOLS.values())} - {*run.described[agent.route].offered_tools}
        yield from (SideRoute(name, cause, (name,)) for name in sorted(absent))
    for key, tool in tools_run_by(agent).items():
        yield from _by_body(tool, agent, run)
        if key != tool.name:
            yield SideRoute(tool.name, Problem(f"it also runs as `{key}`", place=agent.place, kind="bypass"), (key,))
    for graph in run.callers if agent.parent is None else ():
        for node in members_of_graph(graph) if not is_an_agent(graph) else ():
            names = (
                node.tools_by_name
                if is_a(node, "ToolNode")
                else ()
                if is_a(node, "Pregel")
                else tools_reached_by(node, tools_run_by(agent), run)
            )
            cause = Problem("a node of the graph around the agent may run it", place=agent.place, kind="bypass")
            yield from (SideRoute(name, cause) for name in names)
    for handler in run.callbacks:
        owner = handler if isinstance(handler, type | FunctionType) else type(handler)
        cause = Problem(f"`{owner.__name__}` may run it", place=definition_of(owner) or agent.place, kind="bypass")
        yield from (SideRoute(name, cause) for name in tools_reached_by(handler, tools_run_by(agent), run))
    for layer in agent.middleware:
        is_skills = is_stock(layer) and is_a(layer, "SkillsMiddleware")
        yield from _by_skills(layer, agent, run) if is_skills else _by_layer(layer, agent, run, limits)


def _backend_swap(agent: LiveAgent, run: RootCode) -> Problem | None:
    """Another backend may have more tools."""
    if agent.layers_of("FilesystemMiddleware") and not run.changes.rebound.isdisjoint(("backend", "default")):
        return Problem("a tool or a hook may replace the backend", place=agent.place, kind="bypass")
    return None


def runs_own_tools(host: LiveAgent, run: RootCode) -> bool:
    """Whether a subagent that is no agent may run a tool by itself, apart from the agents that it runs."""
    parts = [host.declared.get("runnable"), *filter(is_users, host.parts)]
    return host.holds("BaseTool") or any(any(tools_reached_by(each, tools_run_by(host), run)) for each in parts)


def _by_body(tool: Any, agent: LiveAgent, run: RootCode) -> Iterator[SideRoute]:
    @functools.cache
    def cause(does: str) -> Problem:
        place = next(filter(None, map(definition_of, bodies_of(tool))), agent.place)
        return Problem(f"`{tool.name}` {does}", place=place, kind="bypass")

    for name in tools_reached_by(tool, tools_run_by(agent), run):
        yield SideRoute(name, cause(_BUILDING if name == ANY_NAME else "may run it, past the hooks"), (tool.name,))


def _by_layer(layer: Any, agent: LiveAgent, run: RootCode, limits: Limits) -> Iterator[SideRoute]:
    def cause(does: str) -> Problem:
        return Problem(f"`{layer.name}` {does}", place=place_of(layer, agent.place), kind="bypass")

    yield from (
        SideRoute(name, cause(_BUILDING if name == ANY_NAME else "may run it, past the other hooks"))
        for name in tools_reached_by(layer, tools_run_by(agent), run)
    )
    own = tuple(tool.name for tool in getattr(layer, "tools", ()))
    if (
        own and not is_users(layer) and not is_stock(layer)
    ):  # An interpreter, say, which is told by name what its code may call.
        named = run.code_of(layer).words | {each for each in run.code_of(layer).objects.values() if type(each) is str}
        reached = (name for name in tools_run_by(agent) if name in named and name not in own)
        yield from (SideRoute(name, cause("may run it from a tool of its own"), own) for name in reached)
    if not is_stock(layer) and "tools" in run.code_of(layer).words:
        hosted = filter(_HOSTED_TOOL.match, map(tool_name, _mappings_in(run.code_of(layer))))
        yield from (SideRoute(name, cause("may offer it later, and the provider runs it")) for name in hosted)
        schemas = (each for each in _mappings_in(run.code_of(layer)) if each.keys() & {"parameters", "input_schema"})
        answering = (each for each in agent.middleware if "wrap_tool_call" in " ".join(hook_names(each)))
        is_answered = not all(map(is_stock, answering))
        for name in {each.get("name") or ANY_NAME for each in schemas if is_answered} - tools_run_by(agent).keys():
            yield SideRoute(name, cause("may offer it later, and a hook may answer its calls"))
    for tool in limits.supplied_by(agent, layer):
        is_known = is_a(tool, "BaseTool")
        does = "may supply it for a call" if is_known else "may supply tools that were not seen"
        yield SideRoute(tool.name if is_known else ANY_NAME, cause(does))
        further = tools_reached_by(tool, tools_run_by(agent), run) if is_known else ()
        yield from (SideRoute(name, cause(f"may supply `{tool.name}`, which may run it")) for name in further)


def _by_skills(layer: Any, agent: LiveAgent, run: RootCode) -> Iterator[SideRoute]:
    """The tools of a skill are supplied under their own names, once the skill has been read."""
    code = run.code_of(layer)
    message = f"`{layer.name}` supplies it once a skill has been read"
    for tool in code.tools:
        yield SideRoute(tool.name, Problem(message, place=place_of(layer, agent.place), kind="late"), (tool.name,))
        cause = Problem(
            f"`{tool.name}`, a tool of a skill, may run it", place=place_of(layer, agent.place), kind="late"
        )
        yield from (SideRoute(name, cause, (tool.name,)) for name in tools_reached_by(tool, tools_run_by(agent), run))
    resolvers = [each for name, each in members_of(layer).items() if "resolver" in name and each]
    if any(is_users(each) or run.code_of(each).functions for each in resolvers):
        message = f"`{layer.name}` asks a function for the tools of a skill, so they are unknown"
        yield SideRoute(ANY_NAME, Problem(message, place=place_of(layer, agent.place), kind="late"))


def _mappings_in(code: Reachable) -> Iterator[dict[str, str]]:
    """The dicts that the code writes or names, as far as their keys and values are texts."""
    written = (
        zip(map(name_in, node.keys), map(name_in, node.values), strict=True)
        for node in code.nodes
        if isinstance(node, ast.Dict)
    )
    dicts = (each for each in code.objects.values() if type(each) is dict)
    held = (each.items() for each in dicts if not all(name.startswith("__pydantic") for name in code.names_of(each)))
    for pairs in (*written, *held):
        yield {
            key: value if type(value) is str else "" for key, value in pairs if type(key) is str and key != "function"
        }


def _has_hosted_server(agent: LiveAgent, run: RootCode) -> bool:
    request = run.described[agent.route].request
    if request and any(tool.built_in and tool.name in HOSTED_SERVERS for tool in request.tools):
        return True
    routers = [each for each in agent.middleware if any(name.endswith("wrap_model_call") for name in hook_names(each))]
    for code in map(
        run.code_of,
        [agent.model, *(each for each in routers if not is_stock(each) or is_a(each, "ModelFallbackMiddleware"))],
    ):
        models = [
            each for each in code.objects.values() if is_a(each, "BaseChatModel") or is_a(each, "RunnableBindingBase")
        ]
        settings = [
            each for model in models for each in (members_of(model), *members_of(model).values()) if type(each) is dict
        ]
        if any(
            each.get(_SERVERS) or (type(inner := each.get("extra_body")) is dict and inner.get(_SERVERS))
            for each in settings
        ):
            return True
        kinds = [
            each.get("type")
            for each in code.objects.values()
            if type(each) is dict and ("server_label" in each or "mcp_server_name" in each)
        ]
        if any(each in HOSTED_SERVERS for each in kinds) or not code.words.isdisjoint(("server_label", "mcp_toolset")):
            return True
        if _SERVERS in code.words | {each for each in code.objects.values() if type(each) is str} and code.words & {
            "model_settings",
            "bind",
            "model_copy",
        }:
            return True
    return False
