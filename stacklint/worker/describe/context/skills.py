"""Which skills load, why the others do not, and whether the model can go on to read them."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from stacklint.snapshot import Fact, Place
from stacklint.snapshot.context import Nearby, Skill, SkillSource, SkippedSkill
from stacklint.worker.describe.backends.backend import file_backend
from stacklint.worker.describe.backends.local_files import LocalFiles, Location, files_under
from stacklint.worker.describe.context.layers import ContextLayer
from stacklint.worker.describe.permissions.escapes import effective_permissions
from stacklint.worker.describe.permissions.policy import PermissionList
from stacklint.worker.library import names, releases
from stacklint.worker.library.unknowns import reading

SKILL_FILE = "SKILL.md"
_FRONTMATTER = re.compile(r"---\s*\n(.*?)\n---\s*\n", re.DOTALL)


def describe_skills(loader: ContextLayer) -> Iterator[SkillSource]:
    tools_backend = file_backend(loader.agent)
    tools = None if tools_backend is None else LocalFiles(tools_backend, loader.agent)
    for position, path in enumerate(loader.paths):
        location = loader.files.locate(path)
        source = SkillSource(
            path,
            loader.place_of(position),
            loader.layer.name,
            loader.describe(location.backend),
            "unread",
            location.why_unread,
            advertised=getattr(loader.layer, "system_prompt_template", "") is not None,
            read_from=loader.describe(tools.locate(_as_tools_see(path)).backend) if tools else None,
            denied_by=_denied(loader, _denial_of_folder, path),
        )
        yield _load(loader, source, location, tools) if location.readable else source


def _load(loader: ContextLayer, source: SkillSource, location: Location, tools: LocalFiles | None) -> SkillSource:
    try:
        loaded = _names_by_path(loader.files, source.path)
    except ValueError as error:
        return replace(source, status="raises", reason=f"is refused by the backend ({error})")
    skipped = tuple(_skipped(loader.files, source.path, loaded))
    if not loaded and _is_skill(loader.files, source.path):
        return _as_skill(loader.files, source, location)
    if not loaded and not skipped:
        return _without_skills(loader, source, location)
    for path in loaded:
        loader.keep(path, loader.files.download(path).content or b"", source.place)
    skills = tuple(
        Skill(name, path, _denied(loader, _denial, path), tools is not None and _lacks(tools, path))
        for path, name in loaded.items()
    )
    return replace(source, status="found", reason="", skills=skills, skipped=skipped)


def _names_by_path(files: LocalFiles, folder: str) -> dict[str, str]:
    return {str(skill["path"]): str(skill["name"]) for skill in names.LIST_SKILLS.get()(files.view, folder)}


def _listing(files: LocalFiles, folder: str, *, is_dir: bool) -> list[PurePosixPath]:
    entries = releases.listing(files.view, folder)
    return [PurePosixPath(entry["path"]) for entry in entries if bool(entry.get("is_dir")) == is_dir]


def _skipped(files: LocalFiles, folder: str, loaded: dict[str, str]) -> Iterator[SkippedSkill]:
    for inner in _listing(files, folder, is_dir=True):
        path = str(inner / SKILL_FILE)
        if path in loaded:
            continue
        inside = [file.name for file in _listing(files, str(inner), is_dir=False)]
        if SKILL_FILE in inside:
            response = files.download(path)
            if response.error:
                yield SkippedSkill(path, flaw="unreadable", detail=str(response.error))
            else:
                yield examine(path, response.content or b"")
        elif loaded:
            misnamed = (name for name in inside if name.upper() in ("SKILL.MD", "SKILLS.MD"))
            for name in misnamed:
                yield SkippedSkill(str(inner / name), flaw="misnamed")


def _is_skill(files: LocalFiles, path: str) -> bool:
    folder = path.removesuffix(SKILL_FILE) or "."
    return any(file.name == SKILL_FILE for file in _listing(files, folder, is_dir=False))


def _as_skill(files: LocalFiles, source: SkillSource, location: Location) -> SkillSource:
    is_file = source.path.endswith(SKILL_FILE)
    reason = "is a skill's own file" if is_file else "is a skill's own folder"
    source = replace(source, status="is-skill", reason=reason)
    if location.inner.removesuffix(SKILL_FILE).strip("./") == "":
        return source  # The backend shows nothing above the skill.
    above, slash, name = source.path.removesuffix(SKILL_FILE).rstrip("/").rpartition("/")
    parent = above + slash or "./"
    loaded = _names_by_path(files, parent)
    skipped = list(_skipped(files, parent, loaded))
    folders = {PurePosixPath(path).parent.name for path in (*loaded, *(skill.path for skill in skipped))}
    own = tuple(skill for skill in skipped if PurePosixPath(skill.path).parent.name == name)
    return replace(source, suggestion=parent, siblings=tuple(sorted(folders - {name})), skipped=own)


def _without_skills(loader: ContextLayer, source: SkillSource, location: Location) -> SkillSource:
    on_host = loader.files.on_host(source.path, look_above=location.is_state)
    if location.root is None or (folder := location.host_path) is None:
        if location.is_state and _holds_skills(on_host):
            reason = "is on the host, not in the thread's state"
            return replace(source, status="missing", reason=reason, on_host=str(on_host))
        return source
    if not folder.exists():
        reason = f"does not exist in {source.backend.label}" if source.backend.virtual_mode else "does not exist"
    elif not folder.is_dir():
        reason = "is no folder"
    elif any(not file.name.startswith(".") and file.stem.upper() != "README" for file in files_under(folder)):
        reason = f"has no folder directly inside it that holds a `{SKILL_FILE}`"
    else:
        return replace(source, status="empty", reason="is an empty folder")
    if _holds_skills(on_host):
        nearby = [Nearby("same path", str(on_host), location.agent_path(on_host))]
    else:
        others = _unloaded_folders(loader, location.root)
        nearby = [Nearby("under root", str(other), location.agent_path(other)) for other in others]
    return replace(source, status="missing", reason=reason, nearby=tuple(nearby), looked_in=str(folder))


def _holds_skills(path: Path) -> bool:
    folder = path.parent if path.name == SKILL_FILE else path
    try:
        return any(map(os.path.isfile, (each / SKILL_FILE for each in (folder, *folder.iterdir()))))
    except OSError:
        return False


def _unloaded_folders(loader: ContextLayer, root: Path) -> list[Path]:
    """The folders of skills that no entry loads."""
    taken = {loader.files.locate(path).host_path for path in loader.paths}
    return sorted({file.parent.parent for file in files_under(root) if file.name == SKILL_FILE} - taken)


def _as_tools_see(path: str) -> str:
    try:
        return releases.validate_path(path)
    except ValueError:
        return path


def _lacks(tools: LocalFiles, path: str) -> bool:
    path = _as_tools_see(path)
    return tools.locate(path).readable and tools.download(path).error is not None


def _denied(loader: ContextLayer, denial: Callable[[PermissionList, str], Place | None], path: str) -> Place | None:
    with reading(loader.agent, Fact.PERMISSION_PATTERNS):
        return denial(effective_permissions(loader.agent), path)
    return None


def _denial(policy: PermissionList, path: str) -> Place | None:
    decider = policy.decider("read", _as_tools_see(path))
    return decider.pattern.rule.place if decider and decider.mode == "deny" else None


def _denial_of_folder(policy: PermissionList, folder: str) -> Place | None:
    """A rule that covers skills of any name, unless another makes an exception inside the folder."""
    inside = f"{_as_tools_see(folder).rstrip('/')}/"
    if any(entry.mode != "deny" and entry.text.startswith(inside) for entry in policy.entries):
        return None
    return _denial(policy, f"{inside}any/{SKILL_FILE}")


def examine(path: str, content: bytes) -> SkippedSkill:
    if content.startswith(codecs.BOM_UTF8):
        return SkippedSkill(path, flaw="byte order mark")
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return SkippedSkill(path, flaw="encoding")
    if match := _FRONTMATTER.match(text):
        return _examine_frontmatter(path, match[1])
    if _FRONTMATTER.match(text.lstrip()):
        return SkippedSkill(path, flaw="leading space")
    return SkippedSkill(path, flaw="unclosed" if text.startswith("---") else "no frontmatter")


def _examine_frontmatter(path: str, frontmatter: str) -> SkippedSkill:
    import yaml  # type: ignore[import-untyped, unused-ignore]  # deepagents depends on it.

    try:
        fields = yaml.safe_load(frontmatter)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "unreadable"
        where = f" on line {mark.line + 2}" if mark else ""
        return SkippedSkill(path, flaw="yaml", detail=f"{where} ({problem})")
    if not isinstance(fields, dict):
        return SkippedSkill(path, flaw="no mapping")
    missing = tuple(key for key in ("name", "description") if not str(fields.get(key, "")).strip())
    return SkippedSkill(path, flaw="missing keys" if missing else "other", missing_keys=missing)
