"""What is left for the user to do, by what a run with the new settings saw."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from stacklint.init.driver import render_imports, render_stand_in
from stacklint.init.index import Index
from stacklint.init.plan import ESSENTIAL, built_functions
from stacklint.init.recipe import COMMAND_LINE, FROM_A_TEST, OPTIONAL, OTHER_CALLS, STAND_IN, Recipe, StandIn
from stacklint.init.stand_ins import StandIns, failed_calls, is_built_at_import
from stacklint.paths import shown
from stacklint.snapshot import Place, Problem, Site, Snapshot, Source
from stacklint.syntax.blanks import DRIVER_FILE, blanks_in
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.originals import stale_copies
from stacklint.syntax.values import Value
from stacklint.wording import listed

_OPEN_STAND_IN = re.compile(rf"\s*# {STAND_IN}\(\"([\w.]+)")
_TO_REVIEW = {
    OTHER_CALLS: "for each of those calls that gives another agent, add a function, and list it in `targets`",
    FROM_A_TEST: "check that these values from tests are like the real ones",
    OPTIONAL: "pass those of these optional arguments that shape the agent",
}


def remaining_steps(index: Index, snapshots: Sequence[Snapshot], unseen: Sequence[Value]) -> list[str]:
    drivers = [source for file in index.drivers for source in _readable(file)]
    steps = [step for driver in drivers for step in _in_driver(driver)]
    for snapshot in snapshots:
        steps += _for_target(index, snapshot, [each for each in drivers if each.path in snapshot.sources] or drivers)
    built = built_functions(index, snapshots)
    lines: dict[tuple[str, bool], list[str]] = {}
    for site in unseen:
        key = shown(site.source.path), site.body.node in built
        lines.setdefault(key, []).append(str(getattr(site.node, "lineno", 1)))
    for (file, is_branch), numbers in lines.items():
        way = f"add a function that leads there to {DRIVER_FILE} and to `targets`"
        way = way if is_branch else f"run `stacklint init` with its file, or {way}"
        steps.append(f"{file}:{','.join(numbers)}: no target builds this agent; if it matters, {way}")
    return list(dict.fromkeys(steps))


def real_roots(snapshot: Snapshot) -> int:
    return sum(root.assembled and set(ESSENTIAL).isdisjoint(root.assumed) for root in snapshot.roots)


def _readable(file: Path) -> Iterator[Source]:
    with contextlib.suppress(UnreadableSource):
        yield read_source(str(file))


def _in_driver(source: Source) -> Iterator[str]:
    steps = [(line, f"fill `{name}`") for line, name in blanks_in(source)]
    for line, text in enumerate(source.lines, 1):
        if found := _OPEN_STAND_IN.match(text):
            steps.append((line, f"say what `{found[1]}` returns, or delete the line"))
        elif text.lstrip().startswith(f"# {COMMAND_LINE}"):
            steps.append((line, "give the arguments of the command line"))
    yield from (f"{shown(source.path)}:{line}: {step}" for line, step in sorted(steps))
    for mark, step in _TO_REVIEW.items():
        if lines := [str(line) for line, text in enumerate(source.lines, 1) if f"  # {mark}" in text]:
            yield f"{shown(source.path)}:{','.join(lines)}: {step}, then delete the comments"
    yield from stale_copies(Path(source.path))


def _has_blanks(snapshot: Snapshot) -> bool:
    return any(DRIVER_FILE in each.detail for each in snapshot.assumed)


def _for_target(index: Index, snapshot: Snapshot, drivers: Sequence[Source]) -> Iterator[str]:
    if snapshot.failure:
        yield _told(snapshot, snapshot.failure)
    if variables := [each.name for each in snapshot.assumed if each.kind == "variable"]:
        yield f"{snapshot.target}: set {listed(variables)} in the `env` setting"
    if _has_blanks(snapshot):
        return  # Whatever else went wrong may go away with them.
    others = [each for each in snapshot.assumed if each.kind != "variable"]
    home = Path(snapshot.settings_file).parent
    if others and snapshot.settings_file and not any(home in Path(each.path).parents for each in drivers):
        yield f"{snapshot.target}: it has settings of its own, so run `stacklint init` in {shown(home)}"
        return
    text, recipe = "\n".join(each.text for each in drivers), Recipe("")
    stand_ins = StandIns(index, snapshot, recipe, is_early=is_built_at_import(index, snapshot))
    answered: set[Site] = set()
    for place in failed_calls(snapshot) if drivers else ():
        for each in stand_ins.for_place(place):
            if is_new := f'"{each.name}"' not in text:  # One service often hides the next.
                yield f"{snapshot.target}: to get past {each.note}, add `{_one_line(recipe, each)}` to {DRIVER_FILE}"
            if is_new or f'# {STAND_IN}("{each.name}"' in text:
                answered.update(place.sites[:1])

    def is_open(place: Place | None) -> bool:
        return not place or answered.isdisjoint(place.sites[:1])

    asks_for_arguments = f"# {COMMAND_LINE}" in text
    if others := [each for each in others if is_open(each.place) and (each.place or not asks_for_arguments)]:
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        yield f"{snapshot.target}: supply {others[0]}{more}"
    gaps = (gap for gap in snapshot.unseen if gap.kind not in ("assumed", "site", "unreached"))
    yield from (_told(snapshot, gap) for gap in gaps if is_open(gap.place))


def _one_line(recipe: Recipe, stand_in: StandIn) -> str:
    names = {node.id for node in recipe.nodes_behind(stand_in.result, *stand_in.before) if isinstance(node, ast.Name)}
    return "; ".join([*render_imports(recipe, names), *render_stand_in(stand_in)])


def _told(snapshot: Snapshot, problem: Problem) -> str:
    sites = problem.place.sites if problem.place else ()
    where = f" ({shown(sites[0].path)}:{sites[0].line})" if sites else ""
    return f"{snapshot.target}: {problem.message}{where}" + (f"; {problem.help}" if problem.help else "")
