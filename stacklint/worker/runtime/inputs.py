"""This process's share of the job's record of what it reads."""

import os
from pathlib import Path

from stacklint.inputs import READS_FILE
from stacklint.inputs.log import Reads
from stacklint.inputs.recorder import Recorder
from stacklint.job import Job
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current

_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/")


def start(job: Job) -> Recorder:
    """Call it after the guard is armed, so that it sees paths as the target gives them."""
    log = os.open(Path(job.scratch, READS_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    recorder = current.recorder = Recorder(frames.is_user_frame, _is_users, log, is_for_cache=job.is_cached)
    current.own_descriptors.add(log)
    recorder.ignore(Path(job.scratch).parent)
    if job.is_cached or job.is_watched:
        recorder.look_for_native_code()
    return recorder


def files_opened() -> list[str]:
    """The user's, also by forks and by earlier starts."""
    return list(map(os.path.normpath, Reads.from_file(Path(current.job.scratch, READS_FILE)).opened))


def _is_users(path: str) -> bool:
    return frames.is_user_file(path) and (not path.startswith(_SYSTEM_FOLDERS) or "secret" in path)
