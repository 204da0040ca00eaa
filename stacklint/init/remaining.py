"""What is left for the user to do, by what a run with the new settings saw."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from stacklint.init.driver import render_stand_in
from stacklint.init.index import Index
from stacklint.init.plan import ESSENTIAL
from stacklint.init.recipe import FROM_A_TEST, OPTIONAL, OTHER_CALLS, STAND_IN, Recipe
from stacklint.init.stand_ins import StandIns, is_built_at_import
from stacklint.paths import shown
from stacklint.snapshot import Problem, Snapshot
from stacklint.syntax.blanks import DRIVER_FILE, blanks_in
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.values import Value
from stacklint.wording import listed

_OPEN_STAND_IN = re.compile(rf"\s*# {STAND_IN}\(\"([\w.]+)")
_TO_REVIEW = {
    OTHER_CALLS: "for each of those calls that gives another agent, add a function, and list it in `targets`",
    FROM_A_TEST: "check that these values from tests are like the real ones",
    OPTIONAL: "pass those of these optional arguments that shape the agent",
}


def remaining_steps(index: Index, snapshots: Sequence[Snapshot], unseen: Sequence[Value]) -> list[str]:
    steps = list(_in_driver(index))
    for snapshot in snapshots:
        steps += [*_for_target(snapshot), *_further_stand_ins(index, snapshot)]
    lines: dict[str, list[str]] = {}
    for site in unseen:
        lines.setdefault(shown(site.source.path), []).append(str(getattr(site.node, "lineno", 1)))
    steps += [
        f"{file}:{','.join(numbers)}: no target builds this agent; if it matters, add to `targets` its file, or a "
        f"function in {DRIVER_FILE} that leads there"
        for file, numbers in lines.items()
    ]
    return list(dict.fromkeys(steps))


def real_roots(snapshot: Snapshot) -> int:
    return sum(root.assembled and set(ESSENTIAL).isdisjoint(root.assumed) for root in snapshot.roots)


def _in_driver(index: Index) -> Iterator[str]:
    with contextlib.suppress(UnreadableSource):
        source = read_source(str(index.folder / DRIVER_FILE))
        steps = [(line, f"fill `{name}`") for line, name in blanks_in(source)]
        for line, text in enumerate(source.lines, 1):
            if found := _OPEN_STAND_IN.match(text):
                steps.append((line, f"say what `{found[1]}` returns, or delete the line"))
        yield from (f"{shown(source.path)}:{line}: {step}" for line, step in sorted(steps))
        for mark, step in _TO_REVIEW.items():
            if lines := [str(line) for line, text in enumerate(source.lines, 1) if f"  # {mark}" in text]:
                yield f"{shown(source.path)}:{','.join(lines)}: {step}, then delete the comments"


def _further_stand_ins(index: Index, snapshot: Snapshot) -> Iterator[str]:
    """One service often hides the next, which shows only once the first has its stand-in."""
    with contextlib.suppress(UnreadableSource):
        text, recipe = read_source(str(index.folder / DRIVER_FILE)).text, Recipe("")
        StandIns(index, snapshot, recipe, is_early=is_built_at_import(index, snapshot)).add()
        for each in recipe.stand_ins if not _has_blanks(snapshot) else ():
            if f'"{each.name}"' not in text:
                code = "; ".join(render_stand_in(each))
                yield f"{snapshot.target}: to get past {each.note}, add `{code}` to {DRIVER_FILE}"


def _has_blanks(snapshot: Snapshot) -> bool:
    return any(DRIVER_FILE in each.detail for each in snapshot.assumed)


def _for_target(snapshot: Snapshot) -> Iterator[str]:
    if snapshot.failure:
        yield _told(snapshot, snapshot.failure)
    if variables := [each.name for each in snapshot.assumed if each.kind == "variable"]:
        yield f"{snapshot.target}: set {listed(variables)} in the `env` setting"
    if _has_blanks(snapshot):
        return  # Whatever else went wrong may go away with them.
    if others := [str(each) for each in snapshot.assumed if each.kind != "variable"]:
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        yield f"{snapshot.target}: supply {others[0]}{more}"
    told_elsewhere = ("assumed", "site", "unreached")
    yield from (_told(snapshot, gap) for gap in snapshot.unseen if gap.kind not in told_elsewhere)


def _told(snapshot: Snapshot, problem: Problem) -> str:
    sites = problem.place.sites if problem.place else ()
    where = f" ({shown(sites[0].path)}:{sites[0].line})" if sites else ""
    return f"{snapshot.target}: {problem.message}{where}" + (f"; {problem.help}" if problem.help else "")
