"""Turning the target's exceptions into messages: the user's line and the cause, never our traceback."""

import dis
import re
import sys

from stacklint.snapshot import Crash, Place, Problem, Site
from stacklint.wording import shortened
from stacklint.worker.guard import kernel, overlay
from stacklint.worker.guard.refusals import Blocked
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import BlockedAction, observed

MAX_MESSAGE_CHARACTERS = 600

NATIVE_FILE_ACCESS = "native code that writes a file, reads one that the target wrote, or uses a local socket"
_NOT_FOUND = re.compile(
    r"no such file|not found|not exist|no files found|(cannot|could not|failed to|unable to) (find|open)", re.I
)
_PATH = re.compile(r"""[^\s'"`,;()\[\]]*[/\\.][^\s'"`,;:()\[\]]*\w""")
_PYDANTIC_INPUT = re.compile(r"input_value=.*?, (?=input_type=)")
"""Pydantic quotes both ends of what was validated, which for settings is all of `.env`."""
_RAISE = dis.opmap["RAISE_VARARGS"]
_USUAL_WAY = "if it works when you start it, give that command to `--run`"


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    # An application that logs an error and exits was stopped by that error.
    return first_cause(error.__context__) if isinstance(error, SystemExit) and error.__context__ else error


def crash_of(error: BaseException) -> Crash:
    error = first_cause(error)
    sites: list[Site] = []
    functions: list[str] = []
    for entry in frames.entries(error):
        if frames.is_user_frame(entry.tb_frame):
            sites.insert(0, frames.site_at(entry.tb_frame.f_code, entry.tb_lasti))
            functions.clear()
        elif not frames.module_of(entry.tb_frame).startswith("stacklint."):
            functions.append(entry.tb_frame.f_code.co_name)
    message = _PYDANTIC_INPUT.sub("", str(error))
    if isinstance(error, SyntaxError) and error.filename and frames.is_user_file(error.filename):
        sites, message = [Site(error.filename, error.lineno or 1)], error.msg
    name, module = _missing(error)
    place = Place("call", tuple(sites)) if sites else None
    message = shortened(message.strip(), MAX_MESSAGE_CHARACTERS)
    return Crash(type(error).__name__, message, place, tuple(functions), name, module)


def problem_of(error: BaseException) -> Problem:
    crash = crash_of(error)
    if refusal := refusal_behind(error):
        return refusal.problem
    cause = first_cause(error)
    if isinstance(cause, SystemExit):
        advice = f"`--verbose` shows what it printed; {_USUAL_WAY}"
        return Problem(f"the target exits ({cause.code!r}) before it builds an agent", advice, crash.place)
    if isinstance(cause, ModuleNotFoundError) or isinstance(cause.__cause__ or cause.__context__, ModuleNotFoundError):
        advice = (
            f"install it for {sys.executable}, or choose the project's interpreter with `--python`; "
            "for a module of your own, add its folder to the `paths` setting"
        )
    elif (
        isinstance(cause, SyntaxError | ImportError | NameError | TypeError | NotImplementedError)
        or "create_agent" in crash.functions
    ):
        advice = ""
    elif "create_deep_agent" in crash.functions:
        advice = "deepagents raised this while it assembled the agent"
    else:
        advice = f"this stops the application here; {_USUAL_WAY}"
    return Problem(str(crash), advice, crash.place)


def refusal_behind(error: BaseException) -> BlockedAction | None:
    """Clients wrap a refusal in their own errors, and some drop the chain: then it is known by its line."""
    cause: BaseException | None = first_cause(error)
    seen = set()
    while cause and cause not in seen:
        if isinstance(cause, Blocked):
            place = cause.refusal.place if cause.refusal.place.sites else crash_of(error).place
            return BlockedAction(cause.refusal.permission, cause.refusal.action, place or cause.refusal.place)
        seen.add(cause)
        cause = cause.__cause__ or cause.__context__
    crash = crash_of(error)
    if (place := crash.place) is None:
        return None
    if refusal := next((each for each in observed.blocked if each.place.sites[:1] == place.sites[:1]), None):
        return refusal
    if not _is_native_file_access(first_cause(error)):
        return None
    observed.block(refusal := BlockedAction("write", NATIVE_FILE_ACCESS, place))
    return refusal


def _is_native_file_access(error: BaseException) -> bool:
    """The kernel's denial, and the lack of what only the overlay holds, reach us only as some library's text."""
    *_, last = None, *frames.entries(error)
    if last and frames.is_user_frame(last.tb_frame) and last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE:
        return False
    if isinstance(error, OSError) and error.filename and "(os error" not in str(error):
        return False  # Python's own calls are redirected, so this error is the same in a real run.
    words = _PATH.findall(str(error)) if _NOT_FOUND.search(str(error)) else ()
    return kernel.may_have_caused(str(error)) or any(map(overlay.holds_only_a_copy, words))


def _missing(error: BaseException) -> tuple[str | None, str | None]:
    if isinstance(error, ModuleNotFoundError):
        module, _, name = (error.name or "").rpartition(".")
        return name, module or None
    if isinstance(error, ImportError) and (match := re.match(r"cannot import name '(\w+)'", str(error))):
        return match[1], error.name
    if isinstance(error, AttributeError):
        return error.name, getattr(error.obj, "__name__", type(error.obj).__name__)
    return None, None
