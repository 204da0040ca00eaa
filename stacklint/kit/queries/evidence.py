"""Phrases that depend on where an agent stands in its tree."""

from stacklint.snapshot import Agent


def route_note(agent: Agent, tool: str) -> list[str]:
    return [f"the route to the tool is {agent.route_to(tool)}"] if agent.parent_name else []


def first_call(agent: Agent) -> str:
    return "the first delegation" if agent.parent_name else "the first model call"
