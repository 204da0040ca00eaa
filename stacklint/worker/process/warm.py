"""Importing the libraries ahead of the jobs that will be forked from this process."""

import contextlib
import gc
import importlib
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from stacklint.job import MODULES_FILE, Job
from stacklint.worker.library import names
from stacklint.worker.process import speedups

_SAFE_TO_SHARE = (
    "anthropic", "anyio", "deepagents", "google.genai", "httpcore", "httpcore2", "httpx", "httpx2", "langchain",
    "langchain_anthropic", "langchain_aws", "langchain_core", "langchain_deepseek", "langchain_fireworks",
    "langchain_google_genai", "langchain_openai", "langgraph", "langsmith", "openai", "pydantic", "stacklint",
)  # fmt: skip
"""Packages that start no thread at import, and whose import does not depend on the project's settings."""
_PREFIXES = tuple(f"{name}." for name in _SAFE_TO_SHARE)
_MENTIONS = {
    # deepagents imports these providers for each agent, if they are installed.
    re.compile(rb"(from|import) deepagents"): ("deepagents", "langchain_aws", "langchain_fireworks"),
    re.compile(rb"[\"']anthropic:|langchain_anthropic"): ("langchain_anthropic",),
    re.compile(rb"[\"']openai:|langchain_openai"): ("langchain_openai",),
}
_SCANNED_BYTES = 2**16


def preload_for(files: Iterable[str]) -> None:
    """Import what the targets' text suggests. What this misses is learnt from the first job that needs it."""
    wanted = {"stacklint.worker.process.inspection": None}
    for name in files:
        with contextlib.suppress(OSError), Path(name).open("rb") as file:
            text = file.read(_SCANNED_BYTES)
            for pattern, modules in _MENTIONS.items():
                wanted |= dict.fromkeys(modules if pattern.search(text) else ())
    preload(wanted)


def preload(modules: Iterable[str]) -> None:
    # The job that needs a broken package will report it, with the user's line.
    for module in modules:
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    with contextlib.suppress(Exception):
        # It reads every installed package's metadata, once.
        names.CACHED_VERSION.of(sys.modules[names.CACHED_VERSION.owner])()
    if "deepagents" in sys.modules:
        with contextlib.suppress(Exception):
            speedups.scan_entry_points()
            speedups.make_stock_schemas()
    gc.freeze()


def imported_by(job: Job) -> list[str]:
    try:
        imported = Path(job.scratch, MODULES_FILE).read_text("utf-8").split()
    except OSError:
        return []
    return [name for name in imported if f"{name}.".startswith(_PREFIXES)]
