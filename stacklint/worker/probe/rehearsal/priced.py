"""What the priced conversation needs beyond its script: the names of the subagents, and a clock."""

import contextlib
from collections.abc import Iterator

from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.snapshot.priced_script import SCRIPT, for_subagents
from stacklint.snapshot.script import Script
from stacklint.worker.describe.tools.registered import tools_of
from stacklint.worker.probe.rehearsal.clock import paced
from stacklint.worker.probe.rehearsal.play import Play
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.spy.tree import LiveAgent


def fitted(script: Script, root: LiveAgent) -> Script:
    """Any other script stays as it is."""
    if script.name != SCRIPT.name:
        return script
    return for_subagents(_delegates(root), {agent.route for agent in root.walk() if agent.graph is None})


def clock_for(play: Play) -> contextlib.AbstractContextManager[None]:
    return paced(lambda: len(play.replies)) if play.script.name == SCRIPT.name else contextlib.nullcontext()


def _delegates(agent: LiveAgent) -> Iterator[tuple[str, ...]]:
    """The route of each subagent that has a model, and that `task` leads to."""
    if agent.graph is None or DELEGATING_TOOL in map(tool_name, tools_of(agent)):
        for child in agent.children:
            yield from [child.route] * (child.graph is not None)
            yield from _delegates(child)
