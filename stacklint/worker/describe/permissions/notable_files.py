"""Two places that the permissions should settle: the project's `.env`, and the folder for large tool results."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from stacklint.snapshot.safety import DeniedResults, EnvFile
from stacklint.worker.describe.backends.backend import file_backend, kind_of
from stacklint.worker.describe.backends.mounts import Mounts
from stacklint.worker.describe.permissions.escapes import file_layer
from stacklint.worker.describe.permissions.policy import PermissionList
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.runtime.state import current
from stacklint.worker.spy.creations import creation_of, place_of
from stacklint.worker.spy.tree import LiveAgent

_EXAMPLES = (".env.example", ".env.sample", ".env.template")
_PROJECT_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "langgraph.json", ".git/HEAD")
_MAY_FILTER_READS = re.compile("read|resolve|getattr")


def env_file(agent: LiveAgent, policy: PermissionList) -> EnvFile | None:
    """Not behind a shell, which no permission binds."""
    mounts = Mounts(file_backend(agent))
    for mount in mounts.on_disk:
        if kind_of(mount.backend) != "disk" or not mount.backend.virtual_mode or _has_own_reading(mount.backend):
            continue
        for file, presence in _env_files(agent):
            path = mount.to_agent(file) if file.is_relative_to(mount.base) else None
            if path and mounts.holder(path) is mount and policy.outcome("read", path) == "allow":
                return EnvFile(path, place_of(mount.backend, agent.argument("backend")), presence)
    return None


def _has_own_reading(backend: Any) -> bool:
    own = (name for base in type(backend).__mro__ if definition_of(base) for name in vars(base))
    return any(_MAY_FILTER_READS.search(name) for name in own)


def _env_files(agent: LiveAgent) -> Iterator[tuple[Path, Literal["on disk", "example", "absent"]]]:
    """Git ignores the file, so without a trace of it, it is taken to belong at the top of the project."""
    folders = [
        Path(os.path.realpath(each)) for each in (*current.job.folders, current.job.root, str(agent.call.folder))
    ]
    found = [folder for folder in dict.fromkeys(folders) if _has(folder, ".env", *_EXAMPLES)]
    yield from ((folder / ".env", "on disk" if _has(folder, ".env") else "example") for folder in found)
    if not found:
        top = next((folder for folder in folders if _has(folder, *_PROJECT_FILES)), folders[0])
        yield top / ".env", "absent"


def _has(folder: Path, *names: str) -> bool:
    return any(os.path.isfile(folder / name) for name in names)  # noqa: PTH113 (`Path.is_file` raises without access)


def denied_results(agent: LiveAgent, policy: PermissionList) -> DeniedResults | None:
    creation = creation_of(file_layer(agent)) if policy.entries else None
    if not policy.entries or (creation and not creation.arguments.get("tool_token_limit_before_evict", True)):
        return None
    backend = file_backend(agent)
    root = getattr(backend, "artifacts_root", "/") if kind_of(backend) == "composite" else "/"
    folder = f"{root.rstrip('/')}/large_tool_results"
    decider = policy.decider("read", f"{folder}/call_1")
    return DeniedResults(decider.pattern, folder) if decider and decider.mode == "deny" else None
