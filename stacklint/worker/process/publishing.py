"""Writing the snapshot to the job's scratch folder, without secrets."""

import functools
import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from stacklint.job import DONE_FILE, EARLY_FILE, MAX_SNAPSHOT_BYTES, Job
from stacklint.snapshot import Problem, Snapshot
from stacklint.snapshot.unrun import Unrun
from stacklint.worker.process.exports import library_exports
from stacklint.worker.process.masking import masked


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
