"""Reading a repository. Only plumbing that runs no hook and no filter, writes nothing and fetches nothing."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stacklint.errors import StacklintError
from stacklint.paths import shown

LINK, EXECUTABLE, SUBMODULE = "120000", "100755", "160000"
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
"""Git sets these for its hooks. They would hold in the wrong folder, and in submodules."""


class Entry(NamedTuple):
    mode: str
    object: str
    path: str


@dataclass(frozen=True)
class Repository:
    folder: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        found = cls(folder)._git("rev-parse", "--show-toplevel")
        if found.returncode:
            raise StacklintError(f"--base needs a git repository, and git says: {_complaint(found)}")
        return cls(Path(os.fsdecode(found.stdout).removesuffix("\n")).resolve())

    def commit(self, ref: str) -> str | None:
        return self._line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def merge_base(self, ref: str) -> str:
        is_shallow = self._line("rev-parse", "--is-shallow-repository") == "true"
        deepen = "run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout"
        if (head := self.commit("HEAD")) is None:
            raise StacklintError("the present branch has no commit yet, so there is no base to compare with")
        if (tip := self.commit(ref)) is None:
            advice = "fetch it first, or see `git branch --all`"
            if self.commit(f"origin/{ref}"):
                advice = f"did you mean `origin/{ref}`?"
            elif is_shallow:
                advice = f"the clone is shallow, so fetch that branch, and {deepen}"
            raise StacklintError(f"git knows no commit `{ref}`; {advice}")
        if base := self._line("merge-base", tip, head):
            return base
        if is_shallow:
            raise StacklintError(f"the clone is too shallow to hold the merge base of `{ref}` and HEAD; {deepen}")
        raise StacklintError(f"`{ref}` and HEAD have no commit in common")

    def tree(self, commit: str) -> list[Entry]:
        rows = (row.partition("\t") for row in self._rows("ls-tree", "-r", "-z", commit))
        return [Entry(facts.split()[0], facts.split()[2], path) for facts, _, path in rows]

    def staged(self) -> dict[str, str]:
        """The object that the index has for each path."""
        rows = (row.partition("\t") for row in self._rows("ls-files", "--stage", "-z"))
        return {path: facts.split()[1] for facts, _, path in rows}

    def left_out(self) -> set[str]:
        """The files that a sparse checkout does not have."""
        skipped = (row[2:] for row in self._rows("ls-files", "-t", "-z") if row.startswith("S "))
        return {path for path in skipped if not os.path.lexists(self.folder / path)}

    def ignored(self) -> list[str]:
        """A folder that is ignored in whole stands for all in it."""
        return self._rows("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")

    def contents(self, entries: Sequence[Entry]) -> Iterator[bytes]:
        """As git stores them."""
        pipe = subprocess.PIPE
        command, environment = [*_GIT, "cat-file", "--batch"], _environment()
        with subprocess.Popen(command, cwd=self.folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe) as git:
            assert git.stdin and git.stdout
            for entry in entries:
                git.stdin.write(f"{entry.object}\n".encode())
                git.stdin.flush()
                header = git.stdout.readline().split()
                if header[1:2] != [b"blob"]:
                    raise StacklintError(
                        f"git lacks the base's version of {shown(self.folder / entry.path)}; "
                        "in a partial clone, check the base out once, or run `git fetch --refetch --no-filter`"
                    )
                yield git.stdout.read(int(header[2]) + 1)[:-1]

    def _line(self, *arguments: str) -> str | None:
        done = self._git(*arguments)
        return None if done.returncode else done.stdout.decode().strip()

    def _rows(self, *arguments: str) -> list[str]:
        if (done := self._git(*arguments)).returncode:
            raise StacklintError(f"`git {arguments[0]}` failed: {_complaint(done)}")
        return os.fsdecode(done.stdout).split("\0")[:-1]

    def _git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run([*_GIT, *arguments], cwd=self.folder, env=_environment(), capture_output=True)
        except OSError as error:
            raise StacklintError(f"--base needs git, which cannot be run: {error.strerror}") from error


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK} | _ENVIRONMENT


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
