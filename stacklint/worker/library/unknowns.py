"""The one way in which a fact that cannot be read is given up: it becomes unknown, and the run goes on."""

import contextlib
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from stacklint.snapshot import Agent, Fact, Place, Problem, Snapshot
from stacklint.wording import shortened
from stacklint.worker.library.classes import version_numbers
from stacklint.worker.library.names import MissingName
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current

OLDEST_FULLY_READ = "0.6.8"
"""Of deepagents."""
_MAX_CAUSE_CHARACTERS = 200


class Routed(Protocol):
    @property
    def route(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class _Loss:
    agent: Routed | None
    facts: tuple[Fact, ...]
    cause: Problem | None
    """Set if the user's own code raised. All other losses share one gap."""


_losses: list[_Loss] = []


@contextlib.contextmanager
def reading(agent: Routed | None, *facts: Fact) -> Iterator[None]:
    """Whatever is raised in the block makes these facts unknown: of one agent, or with None of the whole target.

    Read a private name only where the target uses its feature, so that other targets get no gap.
    """
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if current.job.verbose:
            traceback.print_exception(error)
        lost = (*facts, *(error.facts if isinstance(error, MissingName) else ()))
        _losses.append(_Loss(agent, lost, _raised_by_user(error, lost)))


def forget_losses() -> None:
    _losses.clear()


def with_unknowns(snapshot: Snapshot) -> Snapshot:
    """The snapshot with each lost fact marked, and with the gaps that say why."""
    routes = {None, *(agent.route for agent in snapshot.agents)}
    losses = [(route, loss) for loss in list(_losses) if (route := loss.agent and loss.agent.route) in routes]
    if not losses:
        return snapshot
    shared = _library_gap([fact for _, loss in losses if not loss.cause for fact in loss.facts], snapshot.versions)

    def unknown(of: tuple[str, ...] | None) -> dict[Fact, Problem]:
        return {fact: loss.cause or shared for route, loss in losses if route == of for fact in loss.facts}

    def marked(agent: Agent) -> Agent:
        lost = unknown(agent.route)
        probe = replace(agent.probe, reason=lost[Fact.REQUEST]) if Fact.REQUEST in lost else agent.probe
        return replace(agent, unknown=lost | agent.unknown, probe=probe, subagents=tuple(map(marked, agent.subagents)))

    return replace(
        snapshot,
        roots=tuple(map(marked, snapshot.roots)),
        graphs=tuple(graph.with_agents(marked) for graph in snapshot.graphs),
        unknown=unknown(None) | snapshot.unknown,
        gaps=tuple(dict.fromkeys((*snapshot.gaps, *(loss.cause or shared for _, loss in losses)))),
    )


def _raised_by_user(error: BaseException, facts: Iterable[Fact]) -> Problem | None:
    if not (sites := frames.user_sites(error)):
        return None
    cause = ": ".join(filter(None, (type(error).__name__, shortened(str(error), _MAX_CAUSE_CHARACTERS))))
    message = f"{_in_words(facts)} could not be inspected: this raised {cause}"
    return Problem(message, place=Place("call", (sites[0],)), kind="raised", subject=_as_subject(facts))


def _library_gap(facts: list[Fact], versions: dict[str, str]) -> Problem:
    releases = " with ".join(f"{name} {versions[name]}" for name in ("deepagents", "langchain") if name in versions)
    is_old = version_numbers(versions.get("deepagents", OLDEST_FULLY_READ)) < version_numbers(OLDEST_FULLY_READ)
    return Problem(
        f"{_in_words(facts)} cannot be read on {releases or 'this release'}",
        f"stacklint reads all of deepagents {OLDEST_FULLY_READ} and later"
        if is_old
        else "upgrade stacklint, or report this with the output of `--verbose`",
        kind="library",
        subject=_as_subject(facts),
    )


def _in_words(facts: Iterable[Fact]) -> str:
    words = [fact.replace("-", " ") for fact in sorted(set(facts))]
    return "the " + " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def _as_subject(facts: Iterable[Fact]) -> str:
    """A gap that grows gets another name, so having accepted the smaller one does not hide it."""
    return "+".join(sorted(set(facts)))
