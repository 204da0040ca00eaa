"""Writing the snapshot to the job's scratch folder, without secrets."""

import contextlib
import functools
import importlib
import json
import pkgutil
import sys
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from stacklint.job import DONE_FILE, EARLY_FILE, MAX_SNAPSHOT_BYTES, Job
from stacklint.snapshot import Problem, Snapshot, Source
from stacklint.snapshot.unrun import Unrun
from stacklint.worker.process.masking import masked
from stacklint.worker.runtime import frames

_PACKAGES = {"langchain.agents": ("langchain", "deepagents"), "deepagents": ("deepagents",)}
"""Each with the words that make it worth importing."""


def publish(job: Job, snapshot: Snapshot, *, done: bool) -> None:
    if snapshot.failure and job.path:
        snapshot = replace(snapshot, unrun=Unrun(exports=library_exports(snapshot.sources.values())))
    text = _encode(snapshot)
    if len(text) > MAX_SNAPSHOT_BYTES:
        limit = f"what was captured is larger than the limit of {MAX_SNAPSHOT_BYTES // 2**20} MiB"
        text = _encode(Snapshot(job.target, failure=Problem(limit, "name one agent: `FILE:NAME`")))
    text = masked(text, snapshot, is_for_lock=job.is_for_lock)
    draft = Path(job.scratch, "draft.json")
    draft.write_bytes(text.encode(errors="replace"))
    draft.replace(draft.with_name(DONE_FILE if done else EARLY_FILE))


def _encode(snapshot: Snapshot) -> str:
    return json.dumps(
        snapshot, default=_changed_fields, ensure_ascii=False, check_circular=False, separators=(",", ":")
    )


def _changed_fields(value: Any) -> dict[str, Any]:
    kind: type = type(value)
    return {name: held for name, default in _defaults(kind) if (held := getattr(value, name)) is not default}


@functools.cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [(field.name, field.default) for field in fields(kind)]


def library_exports(sources: Iterable[Source]) -> dict[str, tuple[str, ...]]:
    texts = [source.text for source in sources]
    packages = [name for name, words in _PACKAGES.items() if any(word in text for word in words for text in texts)]
    exports: dict[str, tuple[str, ...]] = {}
    for package in packages:
        with contextlib.suppress(Exception):
            if frames.is_user_file(importlib.import_module(package).__file__ or ""):
                continue
            exports |= {
                name: (*vars(module), *(each.name for each in pkgutil.iter_modules(vars(module).get("__path__", []))))
                for name, module in list(sys.modules.items())
                # A module with `__getattr__` may have any name.
                if f"{name}.".startswith(f"{package}.") and "__getattr__" not in vars(module)
            }
    return exports
