"""Importing the libraries ahead of the jobs that will be forked from this process."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Iterable
from pathlib import Path

from stacklint.snapshot.job import Job

MODULES_FILE = "modules.txt"
_SAFE_TO_SHARE = (
    "anthropic", "anyio", "deepagents", "google.genai", "httpcore", "httpcore2", "httpx", "httpx2", "langchain",
    "langchain_anthropic", "langchain_core", "langchain_deepseek", "langchain_google_genai", "langchain_openai",
    "langgraph", "langsmith", "openai", "pydantic", "stacklint",
)  # fmt: skip
"""Packages that start no thread at import, and whose import does not depend on the project's settings."""
_PREFIXES = tuple(f"{name}." for name in _SAFE_TO_SHARE)
_MENTIONS = {b"deepagents": "deepagents", b"anthropic": "langchain_anthropic", b"openai": "langchain_openai"}
_SCANNED_BYTES = 2**16


def preload_for(jobs: list[Job]) -> None:
    """Import what the targets' text suggests. What this misses is learnt from the first job that needs it."""
    wanted = {"stacklint.worker.conclusion": None}
    for job in jobs:
        with contextlib.suppress(OSError), Path(job.path or "").open("rb") as file:
            text = file.read(_SCANNED_BYTES)
            wanted |= {module: None for word, module in _MENTIONS.items() if word in text}
    preload(wanted)


def preload(modules: Iterable[str]) -> None:
    for module in modules:
        if module not in sys.modules:
            # The job that needs a broken package will report it, with the user's line.
            with contextlib.suppress(Exception):
                importlib.import_module(module)
    gc.freeze()


def record_imports(job: Job, before: set[str]) -> None:
    names = [name for name in list(sys.modules) if name not in before and f"{name}.".startswith(_PREFIXES)]
    Path(job.scratch, MODULES_FILE).write_text(" ".join(names))


def imported_by(job: Job) -> list[str]:
    try:
        return Path(job.scratch, MODULES_FILE).read_text().split()
    except OSError:
        return []
