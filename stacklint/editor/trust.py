"""What the server may run. Only its own command line decides that."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.job import Job
from stacklint.settings import Project, Settings
from stacklint.snapshot import Problem, Snapshot
from stacklint.targets.workers import OnAnswer, Workers

_HARMLESS = (
    "exclude", "select", "ignore", "severity", "per_file_ignores", "fail_on", "baseline",
    "max_tokens", "max_tool_tokens",
)  # fmt: skip
"""The settings that cannot make anything run. A new setting is taken to be able to until it is listed."""


class Trust:
    def __init__(self, folders: Iterable[Path]) -> None:
        self.folders = [folder.resolve() for folder in folders]

    def covers(self, path: str | Path) -> bool:
        """Links are followed, so a link in a trusted folder does not bring its destination in."""
        return any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in self.folders)

    def narrowed(self, project: Project) -> tuple[Project, list[str]]:
        """The settings without those that would run untrusted code, and a sentence for each loss."""
        settings, file = project.settings, project.file
        if not self.covers(project.folder):
            kept = Project(project.folder, Settings(**{name: getattr(settings, name) for name in _HARMLESS}))
            loss = f"{file} is outside the trusted folders, so only its choice of rules is used."
            return kept, [loss] if kept.settings != settings else []
        inside = [path for path in settings.rule_paths if self.covers(project.folder / path)]
        outside = [path for path in settings.rule_paths if path not in inside]
        losses = [f"`{path}` in `rule-paths` is outside the trusted folders, so it is not loaded." for path in outside]
        if any(table.allow for table in (settings, *settings.target.values())):
            losses.append("stacklint never honours `allow` in an editor, so it may see less here than `check` does.")
        return project.overridden(rule_paths=inside), losses


class TrustedWorkers(Workers):
    """Every job passes through here, whatever planned it."""

    def __init__(self, trust: Trust, *, python_is_chosen: bool) -> None:
        super().__init__(stay_warm=True)
        self._trust, self._python_is_chosen = trust, python_is_chosen

    def run(
        self, python: str, jobs: Sequence[Job], parallel: int | None = None, keep: OnAnswer | None = None
    ) -> Iterator[Snapshot]:
        refusals = [self._refusal(python, job) for job in jobs]
        allowed = [self._confined(job) for job, refusal in zip(jobs, refusals, strict=True) if not refusal]
        answers = super().run(python, allowed, parallel, keep) if allowed else iter(())
        return (
            Snapshot(job.target, failure=refusal) if refusal else self._explained(next(answers), job)
            for job, refusal in zip(jobs, refusals, strict=True)
        )

    def _refusal(self, python: str, job: Job) -> Problem | None:
        # A member of a package is imported through the packages above it.
        package = f"{job.paths[0]}/{job.module.partition('.')[0]}" if job.path and job.module and job.paths else None
        for path in filter(None, (job.path, package)):
            if not self._trust.covers(path):
                message = f"it was not run, because {os.path.realpath(path)} is outside the trusted folders"
                return Problem(message, "add its folder with `stacklint server --trust FOLDER`")
        if not self._may_start(python):
            message = f"it was not run, because the interpreter {python} is outside the trusted folders"
            return Problem(message, "name it with `stacklint server --python PATH`")
        return None

    def _may_start(self, python: str) -> bool:
        """Whether the interpreter is in a trusted folder, or is one that the user's own environment offers."""
        folder = Path(python).parent.resolve()
        offered = [Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute()]
        if active := os.environ.get("VIRTUAL_ENV"):
            offered += [Path(active, name) for name in ("bin", "Scripts", ".")]
        is_own = self._python_is_chosen or python == sys.executable or folder in map(Path.resolve, offered)
        return is_own or self._trust.covers(folder)

    def _confined(self, job: Job) -> Job:
        if job.served and not self._trust.covers(job.root):  # The variables are those of an untrusted langgraph.json.
            job = replace(job, env={}, env_file=None)
        folders = [folder for folder in job.folders if self._trust.covers(folder)]
        first, others = job.paths[:1], job.paths[1:]
        return replace(
            job,
            allow=[],
            # The callers of a factory are looked for, and run, anywhere under the root.
            root=job.root if self._trust.covers(job.root) else folders[-1] if folders else str(Path.cwd()),
            folders=folders,
            paths=[*first, *filter(self._trust.covers, others)],
            only_package=not all(map(self._trust.covers, first)),
        )

    def _explained(self, snapshot: Snapshot, job: Job) -> Snapshot:
        """An import that the confinement may have broken says so."""
        if not (snapshot.failure and snapshot.crash and snapshot.crash.type == "ModuleNotFoundError"):
            return snapshot
        closed = (path for path in job.paths if not self._trust.covers(path))
        advice = [snapshot.failure.help, *(f"{path} is not trusted, so nothing is imported from it" for path in closed)]
        return replace(snapshot, failure=replace(snapshot.failure, help="; ".join(filter(None, advice))))
