"""The lists that say whose fault an error is: the target's, or that of a run with no account, server or caller.

They decide whether a step is skipped, and whether a crash is a finding. None of them ever makes a target count as seen.
"""

import re

from stacklint.worker.runtime import frames

SLIPS = ("NameError", "SyntaxError", "AttributeError", "TypeError", "ZeroDivisionError")
"""Errors that no setting and no missing file explains."""
FROM_OUTSIDE = (
    "context", "config", "store", "get_config", "get_store", "get_runtime", "interrupt", "environ", "getenv",
    "additional_kwargs", "response_metadata", "artifact",
)  # fmt: skip
"""The names through which a hook reads what a caller, a tool or a person supplies in a real run."""

_NO_SERVICE = re.compile(
    r"credential|authenticat|auth_?error|not logged in|api.?key|\btoken (is )?(missing|not)|fernet key|no such table"
    r"|could not connect|connection (refused|error|failed)|unable to open database|stacklint blocked"
    r"|secrets? (not )?found|context.?(not found|exception)",
    re.IGNORECASE,
)
_BEFORE_START = re.compile(r"outside of \w+ context|<ContextVar|outside of a runnable context|event loop")


def lacks_service(error: BaseException) -> bool:
    """A client library says, by the error's class or else its message, that it has no account, server or data."""
    *_, last = None, *frames.entries(error)
    by_library = type(error).__module__ != "builtins" or (last and not frames.is_user_frame(last.tb_frame))
    is_own = frames.definition_of(type(error)) is not None
    return bool(by_library and not is_own and any(map(_NO_SERVICE.search, (type(error).__name__, str(error)))))


def is_before_start(error: BaseException) -> bool:
    """Code says that it was called before the application had started, or from outside a request."""
    return _BEFORE_START.search(str(error)) is not None
