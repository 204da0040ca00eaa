"""Importing the libraries ahead of the jobs, in the process that they are forked from or that will run one."""

import contextlib
import gc
import importlib
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from stacklint.job import MODULES_FILE, Job
from stacklint.worker.library import names
from stacklint.worker.process import speedups

_SAFE_TO_SHARE = (
    "anthropic", "anyio", "boto3", "botocore", "bs4", "deepagents", "fastapi", "google.genai", "httpcore", "httpcore2",
    "httpx", "httpx2", "jinja2", "jsonschema", "langchain", "langchain_anthropic", "langchain_aws", "langchain_core",
    "langchain_deepseek", "langchain_fireworks", "langchain_google_genai", "langchain_mcp_adapters", "langchain_openai",
    "langfuse.api", "langgraph", "langgraph_sdk", "langsmith", "mcp", "openai", "pydantic", "pydantic_settings", "rich",
    "sqlalchemy", "sqlmodel", "stacklint", "starlette",
)  # fmt: skip
"""Packages that start no thread at import, patch no other, and whose import does not depend on the project."""
_PREFIXES = tuple(f"{name}." for name in _SAFE_TO_SHARE)
_MENTIONS = {
    # deepagents imports these providers for each agent, if they are installed.
    re.compile(rb"(from|import) deepagents"): ("deepagents", "langchain_aws", "langchain_fireworks"),
    re.compile(rb"[\"']anthropic:|langchain_anthropic"): ("langchain_anthropic",),
    re.compile(rb"[\"']openai:|langchain_openai"): ("langchain_openai",),
}
_TOP_IMPORT = re.compile(rb"^(?:from +([\w.]+) +import +(\([^)]*|.*)|import +([\w.]+))", re.MULTILINE)
_SCANNED_BYTES = 2**16
MAX_SCANNED_FILES = 500
_READ_AT_IMPORT = (
    "LANGGRAPH_DEFAULT_RECURSION_LIMIT", "LANGGRAPH_DELTA_MAX_SUPERSTEPS_SINCE_SNAPSHOT", "LANGGRAPH_STRICT_MSGPACK",
)  # fmt: skip

_folders_at_import: list[str] = []
_variables_at_import: dict[str, str | None] = {}


def preload_for(files: Iterable[str]) -> None:
    """Import what the targets' text suggests. What this misses is learnt from the first job that needs it."""
    wanted = {"stacklint.worker.process.inspection": None}
    for text in (_start_of(Path(name)) for name in files):
        for pattern, modules in _MENTIONS.items():
            wanted |= dict.fromkeys(modules if pattern.search(text) else ())
    preload(wanted)


def preload_imports(jobs: Iterable[Job]) -> None:
    """Import the libraries that the targets are sure to, by the top-level imports of the project's files."""
    scanned: set[Path] = set()
    preload([name for job in jobs for name in _shared(_imports_from(job, scanned), job)])


def preload(modules: Iterable[str]) -> None:
    _folders_at_import[:] = sys.path
    _variables_at_import.update({name: os.environ.get(name) for name in _READ_AT_IMPORT})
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
        return _shared(Path(job.scratch, MODULES_FILE).read_text("utf-8").split(), job)
    except OSError:
        return []


def hides_a_library(job: Job) -> bool:
    """Whether the project has a module of its own under the name of one that may have been imported ahead."""
    own = {file.stem for folder in job.paths for file in Path(folder).glob("*")}
    own -= {"__main__", *sys.stdlib_module_names}
    return _has_another((name for name in own if name in sys.modules or name in _SAFE_TO_SHARE), job.paths)


def was_too_early() -> bool:
    """Whether the target has set a variable or a path by which a library would have been imported otherwise."""
    if not _folders_at_import:
        return False
    added = [str(each) for each in itertools.takewhile(lambda each: each not in _folders_at_import, sys.path)]
    is_reconfigured = any(os.environ.get(name) != value for name, value in _variables_at_import.items())
    return is_reconfigured or _has_another(filter(sys.modules.__contains__, _SAFE_TO_SHARE), added)


def _has_another(modules: Iterable[str], folders: list[str]) -> bool:
    files = ((name, _file_of(name, folders)) for name in modules if name != "stacklint")
    return any(file and str(file) != getattr(sys.modules.get(name), "__file__", None) for name, file in files)


def _shared(modules: Iterable[str], job: Job) -> list[str]:
    own = tuple(f"{name}." for name in _SAFE_TO_SHARE if name != "stacklint" and _file_of(name, job.paths))
    return [name for name in modules if f"{name}.".startswith(_PREFIXES) and not f"{name}.".startswith(own)]


def _imports_from(job: Job, scanned: set[Path]) -> Iterator[str]:
    pending = [Path(job.path)] if job.path else []
    for file in pending:
        if file in scanned or len(scanned) >= MAX_SCANNED_FILES:
            continue
        scanned.add(file)
        pending += filter(Path.is_file, [file.with_name("__init__.py")] if job.module else [])
        for written, members, whole in _TOP_IMPORT.findall(_start_of(file)):
            name = (written or whole).decode()
            level = len(name) - len(name.lstrip("."))
            folders = list(map(str, file.parents[level - 1 : level])) if level else job.paths
            if f"{name}.".startswith(_PREFIXES):
                yield name
            elif own := _file_of(name[level:], folders):
                inner = re.findall(r"\w+", members.decode(errors="replace")) if own.stem == "__init__" else []
                pending += [own, *filter(None, (_file_of(each, [str(own.parent)]) for each in inner))]


def _file_of(module: str, folders: list[str]) -> Path | None:
    paths = (Path(folder, *module.split(".")) for folder in folders)
    files = (file for path in paths for file in (path / "__init__.py", Path(f"{path}.py")))
    return next(filter(os.path.isfile, files), None)


def _start_of(file: Path) -> bytes:
    with contextlib.suppress(OSError), file.open("rb") as opened:
        return opened.read(_SCANNED_BYTES)
    return b""
