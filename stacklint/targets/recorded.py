"""`--run`: from a command to the snapshots of what it built."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import msgspec

from stacklint.atomic import exclusively
from stacklint.job import Job, can_fork
from stacklint.recording import CAPTURE_FILE, CAPTURES_FOLDER, JOB_FILE, STARTED_FILE, TROUBLE_FILE, Capture
from stacklint.secrets import mask_command
from stacklint.settings import Project, TargetSettings
from stacklint.snapshot import Agent, Problem, Snapshot
from stacklint.snapshot.rehearsal import NOT_REHEARSED
from stacklint.targets.answers import read_answer
from stacklint.targets.command import run_command
from stacklint.targets.merging import CapturedSnapshot, merged
from stacklint.targets.options import LoadOptions
from stacklint.targets.scenarios import ScenarioRun, joined, runs_of

_UNTRIED = Problem("that cannot go with `--run`", "name a target, or pass `--ignore policy`", kind="not-tried")
_NO_FORK = "no request was captured: the probe needs a fork of the command's process, which is safe only on Linux"


def record(command: str, project: Project, options: LoadOptions) -> Iterator[Snapshot]:
    """The command starts when the first snapshot is asked for. How it ended is told in that one."""
    label = mask_command(command.strip())
    job = Job(
        label,
        str(project.folder),
        allow=sorted({*options.allow, *project.settings.allow}),
        timeout=options.timeout or project.settings.timeout,
        probe=options.probe and can_fork(),
        hosts=project.settings.hosts,
    )
    with tempfile.TemporaryDirectory(prefix="stacklint-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        (folder / CAPTURES_FOLDER).mkdir()
        (folder / JOB_FILE).write_text(json.dumps(asdict(job)))
        status = run_command(command, folder, options.env)
        answers = [_read(replace(job, scratch=str(each))) for each in sorted((folder / CAPTURES_FOLDER).iterdir())]
        pythons, troubles = (_lines(folder / file) for file in (STARTED_FILE, TROUBLE_FILE))

    gaps = [answer for answer in answers if isinstance(answer, Problem)]
    gaps += [Problem(f"the recorder failed: {each}", "please report this", kind="recorder") for each in troubles]
    if project.settings.rehearse:  # The command's own connections and files are open, and real.
        advice = "name a target instead, or pass `--no-rehearse`"
        gaps.append(Problem("not rehearsed: that cannot go with `--run`", advice, kind=NOT_REHEARSED))
    first, *others = merged(
        label, [each for each in answers if isinstance(each, CapturedSnapshot)], has_failed=status != 0
    )
    has_agent = any(agent.assembled for snapshot in (first, *others) for agent in snapshot.agents)
    failure = _failure(status, has_agent=has_agent) or (None if has_agent else _why_no_agent(pythons, first, gaps))
    first = replace(first, failure=failure, gaps=tuple(dict.fromkeys((*first.gaps, *gaps))))
    for snapshot in (first, *others):
        tables = (project.settings, project.settings.target.get(snapshot.target, TargetSettings()))
        if options.probe and not job.probe:
            snapshot = replace(snapshot, roots=tuple(map(_unprobed, snapshot.roots)))
        accepted = tuple(name for table in tables for name in table.accept_gaps)
        demands = dict.fromkeys(demand for run in runs_of(tables, project, options) for demand in run.demands)
        yield joined(
            [ScenarioRun("", tuple(demands))], [replace(snapshot, accepted_gaps=accepted, untried=_UNTRIED)], project
        )


def _read(job: Job) -> CapturedSnapshot | Problem:
    manifest = Path(job.scratch, CAPTURE_FILE)
    # The capture's fork holds the folder's lock until it is done, or its deadline has passed.
    with exclusively(manifest) if sys.platform == "linux" else contextlib.nullcontext():
        snapshot = read_answer(job, status=1)
    if manifest.exists() and snapshot.versions:
        return CapturedSnapshot(msgspec.json.decode(manifest.read_bytes(), type=Capture), snapshot)
    assert snapshot.failure
    message = f"something that the command built could not be inspected: {snapshot.failure.message}"
    return Problem(message, "try `--no-probe`, or a longer `--timeout`", kind="capture")


def _lines(file: Path) -> list[str]:
    return sorted(set(file.read_text(errors="replace").splitlines())) if file.exists() else []


def _failure(status: int, *, has_agent: bool) -> Problem | None:
    if status == 0:
        return None
    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    if has_agent:
        return Problem(f"the command {how}", "its own output says why; what it had built by then was inspected")
    return Problem(f"the command {how} before it built an agent", "its own output says why")


def _why_no_agent(pythons: list[str], snapshot: Snapshot, gaps: list[Problem]) -> Problem:
    if gaps or snapshot.gaps:
        return Problem("no agent was inspected")
    if not pythons:
        advice = "it must run on this machine, keep the PYTHONPATH that it is given, and not use `python -I`, -E or -S"
        return Problem("the command started no Python that stacklint could follow", advice)
    if old := [each for each in pythons if tuple(map(int, each.split(".")[:2])) < (3, 11)]:
        return Problem(f"no agent was seen: the command ran Python {old[0]}, and stacklint needs 3.11 or later")
    advice = "let it get as far as `create_agent` or `create_deep_agent`; a server may need a request for that"
    return Problem("the command built no agent", advice)


def _unprobed(agent: Agent) -> Agent:
    reason = Problem(_NO_FORK, "check the agent's file without `--run` to see its request", kind="no-probe")
    probe = replace(agent.probe, reason=reason) if agent.assembled else agent.probe
    return replace(agent, probe=probe, subagents=tuple(map(_unprobed, agent.subagents)))
