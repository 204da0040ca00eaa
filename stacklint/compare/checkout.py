"""The files of the merge base, in a temporary folder."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stacklint.compare.git import EXECUTABLE, LINK, SUBMODULE, Repository
from stacklint.errors import StacklintError
from stacklint.paths import shown
from stacklint.settings import SETTINGS_FILE, table_of_another_tool
from stacklint.wording import listed

MAX_COPIED_BYTES = 2**20
_FILTERED = (b"version https://git-lfs.github.com/spec/", b"\0GITCRYPT")
"""How a file starts that only a filter could restore."""
_DEPENDENCIES = re.compile(r"(uv|poetry|pdm|Pipfile)\.lock|pylock.*\.toml|(requirements|constraints).*\.txt")


@dataclass
class Checkout:
    name: str
    """The ref and the commit, for the reader."""
    original: Path
    copy: Path
    notes: list[str] = field(default_factory=list)
    tracked: set[Path] = field(default_factory=set)
    """The files of the base, where the working tree has or had them."""

    def in_copy(self, path: Path) -> Path:
        return self.copy / path.relative_to(self.original) if path.is_relative_to(self.original) else path

    def in_original(self, path: Path) -> Path:
        return self.original / path.relative_to(self.copy) if path.is_relative_to(self.copy) else path

    def as_original(self, text: str) -> str:
        """With each path in it as the working tree would have it."""
        return text.replace(str(self.copy), str(self.original)).replace(self.copy.as_posix(), self.original.as_posix())

    def has_changed(self, file: Path) -> bool:
        return _content(file) != _content(self.in_copy(file))

    def changed_dependencies(self, folders: Iterable[Path]) -> list[str]:
        """The files in or above these folders that ask for other packages than they did."""
        above = {each for folder in folders for each in (folder, *folder.parents) if each.is_relative_to(self.original)}
        changed = []
        for folder in sorted(above):
            names = {file.name for side in (folder, self.in_copy(folder)) for file in side.glob("*.*")}
            lists = (folder / name for name in sorted(names) if _DEPENDENCIES.fullmatch(name))
            changed += [shown(file) for file in lists if self.has_changed(file)]
            if _declared(folder) != _declared(self.in_copy(folder)):
                changed.append(shown(folder / SETTINGS_FILE))
        return changed


@contextlib.contextmanager
def checked_out(ref: str, project: Path) -> Iterator[Checkout]:
    repository = Repository.around(Path.cwd())
    commit = repository.merge_base(ref)
    # The settings may lie above the repository.
    top = project.resolve() if repository.folder.is_relative_to(project.resolve()) else repository.folder
    name = commit[:7] if commit.startswith(ref) else f"{ref} ({commit[:7]})"
    with tempfile.TemporaryDirectory(prefix="stacklint-base-", ignore_cleanup_errors=True) as folder:
        # Under its own name, since the folder may be a package.
        checkout = Checkout(name, top, Path(folder).resolve() / top.name)
        try:
            _export(repository, commit, checkout)
            checkout.in_copy(Path.cwd()).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StacklintError(f"cannot write the files of {name} to a temporary folder: {error}") from error
        yield checkout


def _export(repository: Repository, commit: str, checkout: Checkout) -> None:
    root = checkout.in_copy(repository.folder)
    (root / ".git").mkdir(parents=True)  # Searches for a project's root and settings end at one.
    left_out = repository.left_out()
    entries = [each for each in repository.tree(commit) if _is_ordinary(each.path) and each.path not in left_out]
    files, staged = [each for each in entries if each.mode != SUBMODULE], repository.staged()
    links, unrestored = {}, []
    for entry, content in zip(files, repository.contents(files), strict=True):
        file, present = root / entry.path, repository.folder / entry.path
        file.parent.mkdir(parents=True, exist_ok=True)
        checkout.tracked.add(present)
        if entry.mode == LINK:
            links[file] = checkout.in_copy(Path(os.fsdecode(content)))
        elif content.startswith(_FILTERED) and staged.get(entry.path) == entry.object and present.is_file():
            _borrow(present, file)
        else:
            unrestored += [shown(present)] if content.startswith(_FILTERED) else []
            file.write_bytes(content)
            file.chmod(0o755 if entry.mode == EXECUTABLE else 0o644)
    if unrestored:
        checkout.notes.append(f"the base has {listed(unrestored)} as git stores it, since no filter is run")
    for entry in (each for each in entries if each.mode == SUBMODULE):
        inner = Repository(repository.folder / entry.path)
        if (inner.folder / ".git").exists() and inner.commit(entry.object):
            _export(inner, entry.object, checkout)
        elif staged.get(entry.path) != entry.object or (inner.folder / ".git").exists():
            checkout.notes.append(f"the base lacks the submodule `{shown(inner.folder)}`, whose commit is not here")
    # What no commit holds is the same for both sides: `.env`, data, generated code.
    for path in (Path(each) for each in repository.ignored()):
        is_wanted = "__pycache__" not in path.parts and path.suffix != ".pyc" and (root / path).parent.is_dir()
        if is_wanted and not os.path.lexists(root / path) and (root / path).parent.resolve().is_relative_to(root):
            with contextlib.suppress(OSError):
                _borrow(repository.folder / path, root / path)
    for link, target in links.items():  # Last, so that nothing is written through one.
        with contextlib.suppress(OSError):
            link.symlink_to(target)


def _is_ordinary(path: str) -> bool:
    """Git itself refuses to check out any other."""
    return not Path(path).anchor and {"..", ".git"}.isdisjoint(part.lower() for part in Path(path).parts)


def _borrow(source: Path, place: Path) -> None:
    """A backend that is confined to its root refuses a link that leaves it, so a small file is copied."""
    if source.is_file() and source.stat().st_size <= MAX_COPIED_BYTES:
        shutil.copy(source, place)
    else:
        place.symlink_to(source, target_is_directory=source.is_dir())


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes().replace(b"\r\n", b"\n")
    except OSError:
        return None


def _declared(folder: Path) -> list[object]:
    project, poetry = table_of_another_tool(folder, "project"), table_of_another_tool(folder, "tool", "poetry")
    return [table.get(key) or None for table in (project, poetry) for key in ("dependencies", "optional-dependencies")]
