"""The attempts to get to the calls which did not run."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from stacklint.snapshot import Assumption, Crash, Problem, Site, Source
from stacklint.syntax.graph_sites import graph_calls
from stacklint.worker import spy
from stacklint.worker.guard import failures
from stacklint.worker.load.goal import CallChain, goal, was_built
from stacklint.worker.load.importing import Wait
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import Unconfined, may_make_up
from stacklint.worker.load.outside import masked_message
from stacklint.worker.load.reach.call_chains import chains_to
from stacklint.worker.load.reach.entering import steps_of
from stacklint.worker.load.skipping.caused_by_us import SkippedCall, is_caused_by_us
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.restarts import may_start_again, start_again
from stacklint.worker.runtime.state import BlockedAction, current, observed
from stacklint.worker.source.code import Code, at_site
from stacklint.worker.source.search import files_mentioning
from stacklint.worker.spy.tree import LiveAgent

_HARMLESS = {"model", "checkpointer", "store", "system_prompt", "name", "tools"}
"""What is put in for these arguments cannot make a constructor raise."""
MAX_DEPTH = 4
MAX_MEMBERS = 1000


class ChainAttempts:
    def __init__(self, wait: Wait, *, searches_project: bool) -> None:
        self._wait, self._searches_project = wait, searches_project
        self._starts: list[int] = []
        self._hopeless: set[Site] = set()
        self._fruitless: list[str] = []
        self.obstacles: dict[Site, tuple[Problem, Crash]] = {}
        """For each call that was not reached: what stood in the way."""

    @property
    def began(self) -> float:
        """When the first call chain was started, by `current.clock`. Infinity if none was."""
        return self._starts[0] if self._starts else math.inf

    def steps(self, calls: Iterable[Code]) -> Iterator[tuple[str, Callable[[], object]]]:
        late: list[CallChain] = []
        for call in calls:
            if not was_built(call.site) and current.job.permissions and not may_make_up():
                return
            # In a folder, each file that calls an agent's factory is a target of its own.
            is_searched = self._searches_project or call.node in graph_calls(call.source)
            for chain in (
                chains_to(call, _other_files if is_searched else lambda _: []) if not was_built(call.site) else ()
            ):
                late += [chain] if chain.name in current.job.start.late_chains else []
                yield from () if chain in late else self._steps_of(chain)
        for chain in late:
            yield from self._steps_of(chain)

    def _steps_of(self, chain: CallChain) -> Iterator[tuple[str, Callable[[], object]]]:
        if was_built(chain.points[0].site) or chain.points[0].site in self._hopeless:
            return
        self._starts.append(next(current.clock))
        assumptions.enter_chain()
        refused, gaps, entered = set(observed.blocked), len(observed.gaps), len(goal.entered)
        sizes = _sizes_in_modules() if self._fruitless else {}
        yield from steps_of(chain, self._wait)
        orders = [*(each.order for each in spy.builds), *(each.order for each in spy.user_graphs.compiled)]
        is_fruitless = all(order < self._starts[-1] for order in orders)
        self._leave_chain(
            chain.points[0], [each for each in observed.blocked if each not in refused], gaps, is_fruitless
        )
        if not is_fruitless and sizes and _has_grown(sizes):
            self._start_again_without_leftovers()
        elif is_fruitless and len(goal.entered) > entered:
            self._fruitless.append(chain.name)

    def _start_again_without_leftovers(self) -> None:
        """A call chain that led nowhere may have run part of this one, and so have put a tool in a list twice."""
        late = current.job.start.late_chains
        if not set(self._fruitless) <= set(late) and may_start_again():
            start_again(late_chains=sorted({*late, *self._fruitless}))

    def is_fault(self, error: BaseException) -> bool:
        """Takes note of the error that ended a step. True if it is a crash of the agent's construction itself."""
        chain = goal.open_chain
        if chain is None:
            return False
        call, crash = chain.points[0], failures.crash_of(error)
        sites = crash.place.sites if crash.place else ()
        if isinstance(error, Unconfined):
            self.obstacles[call.site] = replace(error.problem, place=call.place), Crash("", "")
            return False
        if not isinstance(error, SkippedCall):
            self.obstacles[call.site] = failures.problem_of(error), crash
        if current.job.verbose:
            where = f" at {Path(sites[0].path).name}:{sites[0].line}" if sites else ""
            print(
                f"stacklint: one way to line {call.site.line} ended{where}: {masked_message(str(crash))}",
                file=sys.stderr,
            )
        if sites and sites[0] in spy.crashed_sites():
            if all(
                _HARMLESS.issuperset(names) for built, names in assumptions.arguments_at.items() if built[0] == sites[0]
            ):
                return True
            spy.forget(lambda call: call.place.sites[:1] == sites[:1] and call.order > self._starts[-1])
        elif not is_caused_by_us(error) and any((code := at_site(site)) and code.scope is call.scope for site in sites):
            self._hopeless.add(call.site)  # Made-up arguments would only hide that the real ones fail.
        return False

    def without_repeats(self, roots: list[LiveAgent], path: str) -> list[LiveAgent]:
        """On its way, a call chain may build an agent again, or one of another file."""

        def key(agent: LiveAgent) -> Site | None:
            return next((site for site in agent.call.place.sites if site.path == path), None)

        def build(agent: LiveAgent) -> object:
            """For a policy, another caller gives another agent."""
            return agent.call.place.sites if current.job.has_policy else key(agent)

        def chain_number(agent: LiveAgent) -> int:
            return sum(start < agent.call.order for start in self._starts)

        first = {build(root): chain_number(root) for root in reversed(roots)}
        nested = {build(each) for root in roots for each in root.walk() if each.parent and each.call is not root.call}
        return [
            root
            for root in roots
            if not chain_number(root)
            or (key(root) and chain_number(root) == first[build(root)] and build(root) not in nested)
        ]

    def _leave_chain(self, call: Code, refused: list[BlockedAction], gaps: int, is_fruitless: bool) -> None:
        """What was made up for one call chain says nothing about the next, and is not listed if it led nowhere."""
        goal.chain = None
        for refusal in refused:  # No flag would let it through, so it is no gap with advice of its own.
            del observed.times_blocked[refusal]
            observed.tools_unknown |= not is_fruitless
            if assumptions.sites.keys().isdisjoint(refusal.place.sites) and (
                code := next(map(at_site, refusal.place.sites), None)
            ):
                assumptions.add(Assumption("result", code.quoted, refusal.problem.message, code.place))
        if is_fruitless:
            del observed.gaps[gaps:]
        assumptions.leave_chain(is_fruitless=is_fruitless)
        if was_built(call.site):
            self.obstacles.pop(call.site, None)


def _other_files(name: str) -> list[Source]:
    return [source for source in files_mentioning(name) if source.path != current.job.path]


def _sizes_in_modules() -> dict[tuple[object, ...], int]:
    """The length of each list and text, and each count, by the way to it from a module."""
    modules = ((name, getattr(sys.modules.get(name), "__dict__", {})) for name in frames.new_modules())
    own = {name: members for name, members in modules if frames.is_user_file(members.get("__file__") or "")}
    seen: set[int] = set()
    return dict(each for name, members in own.items() for each in _sizes(members, (name,), seen))


def _has_grown(before: dict[tuple[object, ...], int]) -> bool:
    """Whether some code has added to what the user's modules hold, as appending a tool to a shared list does."""
    return any(0 < before.get(way, 0) < size for way, size in _sizes_in_modules().items())


def _sizes(value: Any, way: tuple[object, ...], seen: set[int]) -> Iterator[tuple[tuple[object, ...], int]]:
    kind = type(value)
    if issubclass(kind, list | tuple | str | int):
        yield way, int.__int__(value) if issubclass(kind, int) else len(value)
    elif len(way) <= MAX_DEPTH and id(value) not in seen:
        seen.add(id(value))
        is_own = frames.definition_of(value if issubclass(kind, type) else kind) is not None
        members = value if issubclass(kind, dict) else getattr(value, "__dict__", {}) if is_own else {}
        for name, member in list(members.items())[:MAX_MEMBERS]:
            yield from () if name == "__builtins__" else _sizes(member, (*way, name), seen)
