"""What the rules about tools share: whose a tool is, and how to point at it."""

from collections.abc import Iterator

from stacklint.snapshot import USER, Agent, Crash, Place, Tool

_MAX_QUOTED = 160


def is_users(agent: Agent, tool: Tool) -> bool:
    """The user wrote it or chose it, so it is not simply part of a library's middleware."""
    layer = agent.layer(tool.source)
    return tool.source == USER or tool.definition is not None or (layer is not None and not layer.library_lineage)


def user_tools(agent: Agent) -> Iterator[Tool]:
    """The user's registered tools that the agent itself runs."""
    return (tool for tool in agent.tools.values() if is_users(agent, tool) and not tool.is_dict)


def name_place(tool: Tool) -> Place:
    """Where the tool gets its name."""
    if tool.definition and tool.is_class:
        return tool.definition.member("name")
    if tool.definition and tool.definition.qualname.rpartition(".")[2] == tool.name:
        return tool.definition
    return tool.place.argument("name")


def passed_at(agent: Agent, tool: Tool) -> list[Place]:
    """The list in which the agent is given the tool, or the middleware that brings it. Empty if it is inherited."""
    argument = "tools" if tool.source == USER else "middleware"
    return (
        [agent.place.argument(argument).labelled("given to the agent here")] if argument in agent.declared.keys else []
    )


def format_argument(agent: Agent, label: str) -> Place:
    return agent.place.key("response_format").labelled(label)


def route_note(agent: Agent, tool: str) -> list[str]:
    return [f"the route to the tool is {agent.route_to(tool)}"] if agent.parent_name else []


def first_call(agent: Agent) -> str:
    return "the first delegation" if agent.parent_name else "the first model call"


def quoted(crash: Crash) -> str:
    """The exception on one line. Pydantic's messages run to many."""
    text = " ".join(str(crash).partition("For further information")[0].split())
    return text if len(text) <= _MAX_QUOTED else f"{text[:_MAX_QUOTED]}..."
