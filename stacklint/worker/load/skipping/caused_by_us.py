"""Whether an error is our doing. Only such an error is passed over: any other is the target's own fault."""

import ast
import re
from types import TracebackType

from stacklint.snapshot import Assumption, Site
from stacklint.snapshot.assumption import MARKER
from stacklint.syntax.builders import called_name
from stacklint.worker import spy
from stacklint.worker.guard import failures
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.dependence import Dependence
from stacklint.worker.runtime import blame, frames
from stacklint.worker.runtime.state import current, observed
from stacklint.worker.source.code import Code, at_site
from stacklint.worker.source.handlers import leaves

_SOMEWHERE_ELSE = Assumption("result", "a server")


class SkippedCall(BaseException):
    """Raised in place of a call that must not happen. Not an `Exception`, which would be retried."""


def is_caused_by_us(error: BaseException, at: Code | None = None) -> bool:
    """`at` is the failing expression, if its frame is not yet in the traceback."""
    if isinstance(error, SkippedCall) or _is_for_want_of_a_command_line(error):
        return True
    error = failures.first_cause(error)
    if refusal := failures.refusal_behind(error):
        return refusal.permission != "write" or refusal.action == failures.NATIVE_FILE_ACCESS
    is_misspelt = isinstance(error, NameError | SyntaxError) and not isinstance(error, UnboundLocalError)
    if is_misspelt or not isinstance(error, Exception | SystemExit) or _is_in_constructor(error):
        return False
    if MARKER in str(error) or blame.lacks_service(error):
        return True
    if _no_value_could_cure(error):
        return False
    if assumptions.is_midway and (blame.is_before_start(error) or (assumptions.names and "NoneType" in str(error))):
        return True
    entries = [entry for entry in frames.entries(error) if frames.is_user_frame(entry.tb_frame)][::-1]
    sites = [*frames.user_sites(error), *([at.site] if at else [])]
    for depth, site in enumerate(sites):
        if (code := at_site(site)) is None:
            continue
        if _rests_on_us(code, [*sites[depth:], *frames.here().sites]):
            return True
        # What its callers were given cannot matter to a line that reads nothing of theirs.
        if depth == 0 and entries and not _reads_locals(code, entries[0]):
            return False
    return False


def refused_for_want_of(error: BaseException) -> list[str]:
    """The unset variables behind a `raise`, an `assert` or an exit of the user's."""
    place = failures.crash_of(error).place
    code = at_site(place.sites[0]) if place else None
    if place is None or code is None:
        return []
    if not leaves(code.node):  # A failed `assert` has the position of its test.
        code = code.at(next((above for _, above in code.steps_up() if isinstance(above, ast.Assert)), code.node))
    if not leaves(code.node):
        return []
    dependence = Dependence(place.sites, {}, is_failure=True)
    causes = [*dependence.of_conditions(code), *(dependence.of(code) if isinstance(code.node, ast.Assert) else ())]
    return [cause.name for cause in causes if cause.name in assumptions.unset.values()]


def is_switched_off(refusal: Code) -> bool:
    """Whether a `raise`, an `assert` or an exit stands behind a switch, such as `if not confirm`.

    To pass over that would force a branch. One that rejects a made-up id or path has failed through our doing.
    """
    around = (above.test for _, above in refusal.steps_up() if isinstance(above, ast.If))
    if (test := refusal.node.test if isinstance(refusal.node, ast.Assert) else next(around, None)) is None:
        return True
    causes = Dependence([refusal.site], {}, is_failure=True).of(refusal.at(test))
    if any(cause.name in (*assumptions.unset.values(), *current.job.start.variables) for cause in causes):
        return True
    arguments = {cause.name for cause in causes if cause.kind == "argument"}
    reads = [node for node in ast.walk(test) if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript)]
    return all(isinstance(node, ast.Name) and node.id in arguments for node in reads)


def _rests_on_us(code: Code, stack: list[Site]) -> bool:
    places = [*(refusal.place for refusal in observed.blocked), *(gap.place for gap in observed.gaps)]
    unknown = {site: _SOMEWHERE_ELSE for place in places if place for site in place.sites}
    dependence = Dependence(stack, unknown, is_failure=True)
    is_chosen = leaves(code.node) or isinstance(code.node, ast.Import | ast.ImportFrom)
    return bool(
        (not isinstance(code.node, ast.Raise) and dependence.of(code)) or (is_chosen and dependence.of_conditions(code))
    )


def _reads_locals(code: Code, entry: TracebackType) -> bool:
    tests = [above.test for _, above in code.steps_up() if isinstance(above, ast.If)]
    names = {node.id for part in (code.node, *tests) for node in ast.walk(part) if isinstance(node, ast.Name)}
    function = entry.tb_frame.f_code
    return not names.isdisjoint((*function.co_varnames, *function.co_cellvars, *function.co_freevars))


def _is_for_want_of_a_command_line(error: BaseException) -> bool:
    packages = {frames.module_of(entry.tb_frame).partition(".")[0] for entry in frames.entries(error)}
    return isinstance(error, SystemExit) and not packages.isdisjoint(("argparse", "click", "typer", "fire"))


def _no_value_could_cure(error: BaseException) -> bool:
    """The fault is in what the call itself spells out."""
    place = failures.crash_of(error).place
    call = code.node if place and (code := at_site(place.sites[0])) else None
    if not isinstance(call, ast.Call):
        return False
    if isinstance(error, TypeError) and (unexpected := re.search(r"unexpected keyword argument '(\w+)'", str(error))):
        return any(keyword.arg == unexpected[1] for keyword in call.keywords)
    if called_name(call) == "format":
        return isinstance(error, KeyError) and all(keyword.arg for keyword in call.keywords)
    *_, last = frames.entries(error)
    written = {node.value for node in ast.walk(call) if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    is_refused_by_library = frames.module_of(last.tb_frame).startswith(("langchain.agents", "deepagents"))
    return is_refused_by_library and not written.isdisjoint(re.findall(r"[\w/-]+", str(error)))


def _is_in_constructor(error: BaseException) -> bool:
    place = failures.crash_of(error).place
    return place is not None and place.sites[0] in spy.crashed_sites()
