"""What the attempts came to: the entry that worked, the failure, and everything that stayed unseen."""

import contextlib
import importlib.metadata
import math
import sys
from collections.abc import Iterator
from dataclasses import replace

from stacklint.snapshot import Crash, Place, Problem, Site, Snapshot, Source
from stacklint.syntax.builders import builder_calls
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.wording import listed
from stacklint.worker import spy
from stacklint.worker.guard import failures
from stacklint.worker.guard.deletions import refused_deletions
from stacklint.worker.load.advice import with_next_step
from stacklint.worker.load.attempt import Attempt
from stacklint.worker.load.entries import Loader
from stacklint.worker.load.goal import goal
from stacklint.worker.load.harmless_blocks import is_harmless
from stacklint.worker.load.importing import shadowed_modules
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import REAL_VALUES, UNCONFINED
from stacklint.worker.load.made_up.marking import assumptions_gap, has_assumed_tools, matters_to_agents
from stacklint.worker.load.skipping.caused_by_us import is_caused_by_us
from stacklint.worker.load.unreached import construction_sites, cut_short
from stacklint.worker.runtime import blame, frames, inputs
from stacklint.worker.runtime.environment import readings
from stacklint.worker.runtime.patching import missed_interceptions
from stacklint.worker.runtime.state import BlockedAction, EntryError, Stop, observed
from stacklint.worker.spy.creations import place_of


class LoadResult:
    def __init__(self, loader: Loader) -> None:
        self._job = loader.job
        self._loader = loader
        self._tried: dict[str, None] = {}
        self._entries: dict[str, None] = {}
        self._builds_seen = 0
        self._other_errors: list[tuple[Problem, Crash]] = []
        """Of attempts that were not essential."""
        self._caused_by_us: list[tuple[Problem, Crash]] = []
        """Errors of our making. A call chain may get past them."""
        self._first_bug: tuple[Problem, Crash] | None = None
        """An error that no setting explains, before any agent was built."""
        self._crash: Crash | None = None
        self._sources: dict[str, Source] = {}
        self.failure: Problem | None = None

    def finished(self, attempt: Attempt | None) -> None:
        if attempt and attempt.kind != "prepare":
            self._tried[attempt.label] = None
            if len(spy.builds) + len(spy.user_graphs.compiled) > self._builds_seen:
                self._entries[attempt.label] = None
        self._builds_seen = len(spy.builds) + len(spy.user_graphs.compiled)

    def raised(self, attempt: Attempt, error: BaseException) -> None:
        if isinstance(error, EntryError | UnreadableSource):
            self.failure = error.problem if isinstance(error, EntryError) else Problem(f"cannot read it: {error}")
            return
        if attempt.kind == "call chain":
            if self._loader.chains.is_fault(error):
                self.failure, self._crash = failures.problem_of(error), failures.crash_of(error)
            return
        if isinstance(error, SystemExit) and spy.has_agent():
            observed.stops.append(Stop("exits", failures.crash_of(error).place or Place("call", ())))
            return
        if attempt.cell and observed.stops and isinstance(error, NameError):
            return  # The cell looks at the result of a run that was stopped.
        problem, crash = failures.problem_of(error), failures.crash_of(error)
        in_construction = crash.place and crash.place.sites[0] in spy.crashed_sites()
        is_ours = failures.refusal_behind(error) is not None or (
            bool(observed.skipped_steps) and is_caused_by_us(error)
        )
        if in_construction or (attempt.is_essential and not (is_ours and spy.has_agent())):
            self.failure, self._crash = problem, crash
        elif is_caused_by_us(error):
            self._caused_by_us.append((problem, crash))
        elif crash.type in blame.SLIPS and not attempt.cell and not spy.has_agent() and not self._first_bug:
            self._first_bug = problem, crash
        else:
            self._other_errors.append((problem, crash))

    def timed_out(self, attempt: Attempt | None, place: Place | None, waited: float | None) -> None:
        self.finished(attempt)
        message = f"the target was still running here after {self._job.timeout:g} s"
        if waited:
            built = "built its agents, and was then" if spy.has_agent() and not goal.lacks_agents() else "was"
            message = f"the target {built} still waiting here after {waited:.0f} s"
        advice = "move this under `if __name__ == '__main__':`"
        if attempt and not attempt.is_essential and not attempt.cell:  # It was we who ran this code.
            advice = "name the agent or its factory as the target, as in `FILE:NAME`"
        problem = Problem(message, f"{advice}, or raise `--timeout`", place)
        if spy.has_agent():
            observed.gaps.append(problem)
        else:
            self.failure = problem

    def _failure_and_gaps(self, blocks: list[BlockedAction]) -> tuple[Problem | None, Crash | None, list[Problem]]:
        failure, crash, began = self.failure, self._crash, self._loader.chains.began
        # An agent that only a call chain got to does not make up for the application's own way to it.
        if not failure and self._first_bug and all(build.order > began for build in spy.builds):
            failure, crash = self._first_bug
        deletions = refused_deletions()
        gaps = [*observed.gaps, *missed_interceptions(), *(each.problem for each in (*blocks, *deletions))]
        failure = failure or next((each.problem for each, is_early in deletions.items() if is_early), None)
        if failure:
            return failure, crash, gaps
        if spy.has_agent() or self._job.profile_of is not None:
            return None, crash, [*gaps, *self._gaps_of_attempts()]
        if hasattr(self._loader.named, "get_graph") and not goal.only_named and not self._unreached():
            advice = "if its nodes build agents as they run, call one from the target's `setup` setting"
            return None, crash, [*gaps, Problem(f"`{self._job.name}` is a graph with no agent in it", advice)]
        return *self._why_no_agent(), gaps

    def _gaps_of_attempts(self) -> Iterator[Problem]:
        has_gone_on = self._loader.chains.began < math.inf or bool(observed.skipped_steps)
        all_sites_reached = has_gone_on and set(self._unreached()).isdisjoint(self._sites() or ())
        will_start_again = observed.wants_confinement and bool(self._job.permissions)
        ours = [] if all_sites_reached or will_start_again else self._caused_by_us
        obstacles = (each for each in self._loader.chains.obstacles.values() if each[0].kind != "no-agent")
        errors = (*self._other_errors, *ours, *filter(None, [self._first_bug]), *obstacles)
        yield from (with_next_step(*each) for each in errors)
        yield from [assumptions_gap()] if matters_to_agents() else []
        yield from cut_short(goal.source, goal.deciding_factories()) if goal.source and not goal.only_named else ()

    def snapshot(self) -> Snapshot:
        """Everything but the agents and the profiles."""
        job, sources = self._job, self._user_sources()
        blocks = [each for each in observed.blocked if not is_harmless(each, sources.values())]
        failure, crash, gaps = self._failure_and_gaps(blocks)
        failure = failure and with_next_step(failure, crash)
        is_unconfined = observed.wants_confinement and not job.permissions and bool(failure or self._unreached())
        if failure and is_unconfined and REAL_VALUES not in failure.help:
            advice = failure.help if failure.settings else "; ".join(filter(None, (failure.help, REAL_VALUES)))
            failure = replace(failure, help=advice)
        notes = [*observed.notes, *([f"{UNCONFINED}: {REAL_VALUES}"] if is_unconfined else [])]
        if (keys := sorted(assumptions.optional_keys)) and not job.finds_variants:
            notes.append(f"built without {listed(keys)}; to see what a key switches on, give it any value with `--env`")
        hidden = [f"{file} shadows the module `{name}`" for name, file in sorted(shadowed_modules(job).items())]
        if failure and hidden:
            # No rule may explain this crash: the library is not the one that it seems to be.
            failure, crash = replace(failure, help=f"{'; '.join(hidden)}: rename it"), None
        is_wanted = not goal.only_named and job.name not in job.served[:-1]
        untried = tuple(map(goal.source.site_of, goal.untried())) if goal.source and is_wanted else ()
        unreached = () if goal.only_named else (*self._unreached(), *self._unbuilt_graphs(), *untried)
        return Snapshot(
            job.target,
            sources=sources,
            versions=_versions(sources),
            entry=", ".join(self._entries),
            failure=failure,
            crash=crash,
            gaps=tuple({_line_of(gap): gap for gap in gaps if gap != failure}.values()),
            unreached=tuple(dict.fromkeys(unreached)),
            untried_sites=untried,
            notes=tuple(dict.fromkeys([*notes, *hidden])),
            placeholders=tuple(sorted(readings.placeholders)),
            tools_unknown=observed.tools_unknown or has_assumed_tools() or any(map(_may_have_held_tools, blocks)),
            assumed=tuple(assumptions.made),
            sites=self._sites(),
        )

    def _why_no_agent(self) -> tuple[Problem, Crash | None]:
        """The first cause, unless it was of our making and we got further than that."""
        causes = [*self._other_errors, *self._loader.chains.obstacles.values(), *self._caused_by_us]
        if causes:
            return causes[0]
        if observed.skipped_steps:
            return observed.skipped_steps[0], None
        if observed.stops:
            first = observed.stops[0]
            advice = "build the agent before this point, or in the target's `setup` setting"
            advice = next(
                (refusal.problem.help for refusal in observed.blocked if refusal.place == first.place), advice
            )
            return Problem(
                f"the target {first.action} before it builds an agent", advice, first.place, "no-agent"
            ), None
        if unbuilt := (*self._unreached(), *self._unbuilt_graphs()):
            advice = "call the code around it from the target's `setup` setting, or start the application with `--run`"
            return Problem(
                "no agent was built: this call never ran", advice, Place("call", unbuilt[:1]), "no-agent"
            ), None
        path = self._job.target.removesuffix(f":{self._job.name}")
        advice = (
            f"name the graph or its factory, as in `{path}:make_agent`, or build it in the target's `setup` setting"
        )
        return Problem(f"no agent was built; tried {', '.join(self._tried)}", advice, kind="no-agent"), None

    def _unreached(self) -> tuple[Site, ...]:
        source = goal.source
        return tuple(map(source.site_of, goal.unreached())) if source else ()

    def _unbuilt_graphs(self) -> list[Site]:
        is_left_to_another = self._job.name in self._job.served[:-1]
        return [goal.source.site_of(call) for call in goal.unbuilt_graphs() if goal.source and not is_left_to_another]

    def _sites(self) -> tuple[Site, ...] | None:
        source = goal.source
        if source is None or source.tree is None or source.gaps:
            return None
        if goal.only_named:
            return ()
        # What a `partial` builds is known only from a run of the code that calls it.
        return tuple(
            map(source.site_of, construction_sites(source) or ([] if spy.has_agent() else builder_calls(source)))
        )

    def _user_sources(self) -> dict[str, Source]:
        if goal.source:
            self._sources[goal.source.path] = goal.source
        modules = {
            path: name
            for name in frames.new_modules()
            if isinstance(path := getattr(sys.modules.get(name), "__dict__", {}).get("__file__"), str)
        }
        # A module that failed to import is gone from `sys.modules`, but its lines are still pointed at.
        for path in inputs.files_opened():
            modules.setdefault(path, "")
        for site in self._crash.place.sites if self._crash and self._crash.place else ():
            modules.setdefault(site.path, "")
        for path, name in modules.items():
            if path.endswith(".py") and path not in self._sources and name != "__main__" and frames.is_user_file(path):
                with contextlib.suppress(UnreadableSource):
                    self._sources[path] = read_source(path, name)
        return self._sources


def _line_of(gap: Problem) -> object:
    """One line may be reached by several ways."""
    return gap.message, gap.place and gap.place.sites[:1], gap.place and gap.place.steps


def _may_have_held_tools(refusal: BlockedAction) -> bool:
    """A model's client that looks for its credentials fetches no tools."""
    built = [(build.deep or build).place for build in spy.builds]
    models = [place_of(build.model, build.place) for build in spy.builds]
    return refusal.permission != "write" and all(
        refusal.place.sites[:1] != each.sites[:1] for each in (*built, *models)
    )


def _versions(sources: dict[str, Source]) -> dict[str, str]:
    found = {"python": sys.version.split()[0]}
    # deepagents may have been loaded for another target.
    is_deep = spy.deep_calls or any("deepagents" in source.text for source in sources.values())
    for package in ("deepagents", "langchain") if is_deep else ("langchain",):
        if (module := sys.modules.get(package)) and not frames.is_user_file(module.__file__ or ""):
            found[package] = getattr(module, "__version__", None) or importlib.metadata.version(package)
    return found
