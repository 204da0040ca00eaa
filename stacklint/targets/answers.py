"""From the files that a job leaves in its scratch folder to its snapshot."""

import os
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from stacklint.derived import judged
from stacklint.inputs import READS_FILE
from stacklint.inputs.log import Reads
from stacklint.inputs.stamps import Stamps, is_transient, lasting, listing_of, stamp
from stacklint.inputs.unwatched import MAX_KEYS, project_keys
from stacklint.job import DONE_FILE, EARLY_FILE, PERMITTED_FILE, STACK_FILE, Job
from stacklint.snapshot import Place, Problem, Site, Snapshot
from stacklint.targets.merging import with_permitted

_FRAME = re.compile(r'File "(.+?)", line (\d+)')


def decoded(answer: bytes | str) -> Snapshot:
    return judged(msgspec.json.decode(answer, type=Snapshot))


def read_answer(job: Job, status: int, started: int | None = None) -> Snapshot:
    """`started` is a moment before the job began, in nanoseconds."""
    permitted = Path(job.scratch, PERMITTED_FILE)
    try:
        snapshot = _latest(job, status)
        snapshot = with_permitted(snapshot, decoded(permitted.read_bytes())) if permitted.exists() else snapshot
    except msgspec.DecodeError as error:
        problem = Problem(f"stacklint could not read its own capture: {error}", "please report this")
        snapshot = Snapshot(job.target, failure=problem)
    return snapshot if job.is_cached else _with_inputs(snapshot, job, started)


def _latest(job: Job, status: int) -> Snapshot:
    done, early = Path(job.scratch, DONE_FILE), Path(job.scratch, EARLY_FILE)
    if done.exists():
        return decoded(done.read_bytes())
    if early.exists():
        snapshot = decoded(early.read_bytes())
        return replace(snapshot, gaps=(*snapshot.gaps, _death(job, status)))
    return Snapshot(job.target, failure=_death(job, status))


def _with_inputs(snapshot: Snapshot, job: Job, started: int | None) -> Snapshot:
    """What the run changed itself is taken as it is now, or the run would always look out of date."""
    reads = Reads.from_file(Path(job.scratch, READS_FILE))
    may_write = not {"write", "subprocess"}.isdisjoint(job.allow)
    unseen = (
        project_keys(project_folders(job))
        if job.is_watched and (reads.is_unwatched or "subprocess" in job.allow)
        else []
    )
    keys = [key for key in unseen if not is_transient(key)]
    inputs = ({key: stamp(key) for key in keys} if may_write else Stamps(started).of(keys)) | reads.seen
    changed = (key for path in reads.written for key in (path, listing_of(os.path.dirname(path))))  # noqa: PTH120
    inputs |= {key: stamp(key) for key in changed if may_write and key in inputs}
    notes = [f"native code may read any file, and only the first {MAX_KEYS:,} are watched"] * (len(unseen) > MAX_KEYS)
    inputs = {_normal(key): lasting(seen) for key, seen in inputs.items()}
    return replace(snapshot, inputs=inputs, notes=(*snapshot.notes, *notes))


def project_folders(job: Job) -> list[str]:
    return list(filter(None, (job.settings_folder, job.root)))


def _normal(key: str) -> str:
    return listing_of(os.path.normpath(key)) if key.endswith(os.sep) else os.path.normpath(key)


def _death(job: Job, status: int) -> Problem:
    file = Path(job.scratch, STACK_FILE)
    dump = file.read_text(errors="replace") if file.exists() else ""
    if dump.startswith("Traceback"):
        frame = _FRAME.findall(dump)[-1]
        cause = f"{dump.strip().splitlines()[-1]} ({Path(frame[0]).name}:{frame[1]})"
        return Problem(f"stacklint failed on this target: {cause}", "this is our bug; please report it")
    own = (Site(path, int(line)) for path, line in _FRAME.findall(dump) if _is_in_project(path, job))
    place = Place("call", (site,)) if (site := next(own, None)) else None
    if dump.startswith("Timeout"):
        return Problem(f"the target was still running here after {job.timeout:g} s", "raise `--timeout`", place)
    cause = dump.partition("\n")[0].removeprefix("Fatal Python error: ") or f"exit status {status}"
    return Problem(f"the interpreter died ({cause})", "`--verbose` shows the target's output", place)


def _is_in_project(path: str, job: Job) -> bool:
    return path == job.path or (path.startswith(job.root) and "site-packages" not in path and "/worker/" not in path)
