"""The secrets that a real process holds outside its environment. A hook may put any of them in a prompt."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from stacklint.job import Job
from stacklint.worker.spy.tree import LiveAgent, is_a
from stacklint.worker.tracing import credentials
from stacklint.worker.tracing.journal import Stop

_MAX_DEPTH = 4
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']+)""", re.MULTILINE)


def collect(job: Job, roots: Iterable[LiveAgent], runs: Iterable[Stop]) -> None:
    holders = [agent.model for root in roots for agent in root.walk()]
    holders += [held for run in runs for held in (run.config, run.context, run.state)]
    credentials.held.extend(pair for holder in holders for pair in _named_strings(holder, _MAX_DEPTH))
    # pydantic-settings reads this file without putting it in the environment.
    for folder in (Path(job.root), Path()):
        with contextlib.suppress(OSError):
            if (file := folder / ".env").is_file():
                credentials.held.extend(_ASSIGNMENT.findall(file.read_text(errors="replace")))


def _named_strings(holder: Any, depth: int) -> Iterator[tuple[str, str]]:
    members = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
    slots: list[tuple[str, Any]] = [
        (name, getattr(holder, name, None)) for name in getattr(type(holder), "__dataclass_fields__", ())
    ]
    for name, value in (*list(members.items()), *slots):
        if is_a(value, "SecretStr"):
            yield f"{name}_secret".upper(), value.get_secret_value()
        elif isinstance(value, str):
            yield str(name).upper().replace("-", "_"), value.removeprefix("Bearer ")
        elif depth and not isinstance(value, type):
            yield from _named_strings(value, depth - 1)
