"""`[tool.stacklint]` in the nearest `pyproject.toml`."""

import contextlib
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
import pathspec

from stacklint.errors import StacklintError
from stacklint.job import DEFAULT_TIMEOUT, PERMISSIONS
from stacklint.paths import shown
from stacklint.snapshot.budget import Budget
from stacklint.snapshot.wire import HOSTS, OTHER_HOST
from stacklint.wording import did_you_mean, listed

SETTINGS_FILE = "pyproject.toml"
ENTRY_POINT_GROUP = "stacklint.rules"
MAX_TIMEOUT = 86_400
MAX_DEPTH = 64
_HOST_NAME = re.compile(r"([\w-]+(\.[\w-]+)*|\[[0-9A-Fa-f:]+\])(:\d{1,5})?")
Level = Literal["error", "warning", "info"]


DEMANDS: tuple[Literal["approve", "require", "deny"], ...] = ("approve", "require", "deny")
_Glob = Annotated[str, msgspec.Meta(min_length=1)]


class OneCall(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """In place of a tool's name: that tool, with just these arguments."""

    tool: Annotated[str, msgspec.Meta(min_length=1, pattern=r"^[^*?\[]+$")]
    args: dict[str, Any]


class Demands(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    approve: list[_Glob | OneCall] = []
    require: list[_Glob | OneCall] = []
    deny: list[_Glob | OneCall] = []


class Scenario(Demands, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    context: dict[str, Any] | None = None
    env: dict[str, str] = {}
    state: dict[str, Any] = {}
    message: str | None = None


class TargetSettings(Demands, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """How to load a target. At the top level of the table, these apply to every target."""

    env: dict[str, str] = {}
    paths: list[str] = []
    before_import: str | None = None
    setup: str | None = None
    context: dict[str, Any] | None = None
    tool_results: dict[str, Any] = {}
    allow: list[Literal["network", "subprocess", "write"]] = []
    accept_gaps: list[str] = []
    policy: Demands = Demands()
    scenario: dict[str, Scenario] = {}

    @property
    def has_policy(self) -> bool:
        return any(getattr(table, kind) for table in (self, self.policy, *self.scenario.values()) for kind in DEMANDS)


_Tokens = Annotated[int, msgspec.Meta(gt=0)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class AgentBudget(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    max_tokens: _Tokens | None = None
    max_tool_tokens: _Tokens | None = None
    min_cached_share: _Share | None = None


class Settings(TargetSettings, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    targets: list[str] = []
    exclude: list[str] = []
    target: dict[str, TargetSettings] = {}
    python: str | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0, le=MAX_TIMEOUT)] = DEFAULT_TIMEOUT
    max_tokens: _Tokens | None = None
    max_tool_tokens: _Tokens | None = None
    min_cached_share: _Share | None = None
    budget: dict[str, AgentBudget] = {}
    select: list[str] = msgspec.field(default_factory=lambda: ["all"])
    ignore: list[str] = []
    severity: dict[str, Level] = {}
    per_file_ignores: dict[str, list[str]] = {}
    fail_on: Level = "warning"
    fail_on_partial: bool = False
    rehearse: bool = False
    cache: bool = False
    baseline: str | None = None
    rule_paths: list[str] = []
    hosts: dict[str, str] = {}

    @property
    def limits(self) -> Budget:
        named = tuple((name, Budget(**msgspec.structs.asdict(table))) for name, table in self.budget.items())
        return Budget(self.max_tokens, self.max_tool_tokens, self.min_cached_share, named)


@dataclass(frozen=True)
class Project:
    """One file of settings. That of the working folder belongs to the run, and finds the others."""

    folder: Path
    """What the paths in the settings are relative to."""
    settings: Settings = field(default_factory=Settings)
    text: str = ""
    """The text of the `pyproject.toml`."""
    adjustments: tuple[Callable[["Project"], "Project"], ...] = field(default=(), compare=False)
    _others: dict[Path, "Project | None"] = field(default_factory=dict, init=False, compare=False)

    @property
    def file(self) -> Path:
        return self.folder / SETTINGS_FILE

    @property
    def others(self) -> list["Project"]:
        """The other projects whose settings have been read so far."""
        return list(filter(None, self._others.values()))

    def adjusted(self, change: Callable[["Project"], "Project"]) -> "Project":
        """The change holds for the other files too, as a flag does."""
        return replace(change(self), adjustments=(*self.adjustments, change))

    def overridden(self, **values: Any) -> "Project":
        return self.adjusted(lambda each: replace(each, settings=msgspec.structs.replace(each.settings, **values)))

    def at(self, folder: Path) -> "Project | None":
        """The settings that this very folder has."""
        if folder == self.folder:
            return self
        if folder not in self._others and _mentions_us(folder / SETTINGS_FILE):
            found = _read(folder)
            for change in self.adjustments:
                found = found and change(found)
            self._others[folder] = found
        return self._others.get(folder)


def load_project(start: Path) -> Project:
    """The nearest `pyproject.toml` at or above `start` that has a `[tool.stacklint]` table."""
    return next(filter(None, map(_read, (start, *start.parents))), Project(start))


def _mentions_us(file: Path) -> bool:
    """Any other may be a template that is no TOML. UTF-16 counts, so that it is refused and not passed over."""
    with contextlib.suppress(OSError):
        return file.is_file() and b"stacklint" in file.read_bytes().replace(b"\0", b"")
    return False


def _read(folder: Path) -> Project | None:
    file = folder / SETTINGS_FILE
    if not file.is_file():
        return None
    try:
        match tomllib.loads(text := file.read_text(encoding="utf-8-sig")):
            case {"tool": {"stacklint": table}}:
                return Project(folder, _settings(table, folder), text)
    except UnicodeError as error:
        raise StacklintError(f"{shown(file)}: it is not saved as UTF-8, which TOML requires") from error
    except tomllib.TOMLDecodeError as error:
        raise StacklintError(f"{shown(file)}: it is not valid TOML: {error}") from error
    except RecursionError as error:
        raise StacklintError(f"{shown(file)}: it is nested too deeply") from error
    except msgspec.ValidationError as error:
        raise StacklintError(f"{shown(file)}: {_explained(error)}") from error
    except (OSError, ValueError) as error:
        raise StacklintError(f"{shown(file)}: {error}") from error
    return None


def file_patterns(setting: str, globs: Sequence[str]) -> pathspec.GitIgnoreSpec:
    """Patterns as in `.gitignore`, from the folder of the settings."""
    for glob in globs:
        try:
            pathspec.GitIgnoreSpec.from_lines([glob])
        except (ValueError, re.error) as error:
            raise StacklintError(f"`{setting}`: `{glob}` is not a valid pattern") from error
    return pathspec.GitIgnoreSpec.from_lines(
        glob.removeprefix(".") if glob.startswith("./") else glob for glob in globs
    )


def _explained(error: msgspec.ValidationError) -> str:
    message = str(error).replace("`$", "`tool.stacklint")
    if message.endswith(".tool`") and "regex" in message:
        return f"an entry with `args` names one tool, so it takes no glob - at {message.rpartition(' at ')[2]}"
    if not message.startswith("Invalid enum value"):
        return message
    return f"{message}; use {listed(PERMISSIONS if '.allow[' in message else get_args(Level), 'or')}"


def _settings(table: object, folder: Path) -> Settings:
    _check_depth(table)
    _check_keys(table, Settings, "[tool.stacklint]")
    targets = table.get("target") if isinstance(table, dict) else None
    if isinstance(targets, str | list):
        raise ValueError("`target` holds one table for each target; did you mean `targets = [...]`?")
    for key, own in targets.items() if isinstance(targets, dict) else ():
        _check_target(key, own, folder)
    if isinstance(table, dict) and "hosts" in table:
        table = table | {"hosts": _hosts(table["hosts"])}
    return msgspec.convert(table, Settings)


def _hosts(table: object) -> dict[str, str]:
    """In lower case, as the names of hosts are compared."""
    example, choices = 'as in `hosts = { "llm.example.com" = "anthropic" }`', (*HOSTS, OTHER_HOST)
    if not isinstance(table, dict):
        raise ValueError(f"`hosts` is a table of host names and providers, {example}")
    hosts: dict[str, str] = {}
    for name, provider in table.items():
        if isinstance(provider, dict):
            raise ValueError(f"`hosts`: a name with periods needs quotes, {example}")
        if not _HOST_NAME.fullmatch(name):
            raise ValueError(f"`hosts`: `{name}` is no host name; give a name with or without its port, {example}")
        if not isinstance(provider, str) or provider.lower() not in choices:
            advice = listed(choices, "or", limit=len(choices))
            raise ValueError(f"`hosts`: `{provider}` is no provider for `{name}`; use {advice}")
        if hosts.setdefault(name.lower(), provider.lower()) != provider.lower():
            raise ValueError(f"`hosts`: `{name}` is given twice, with different providers")
    return hosts


def _check_depth(value: object, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"[tool.stacklint] is nested too deeply; the limit is {MAX_DEPTH} levels")
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(inner, depth + 1)


def _check_target(key: str, table: object, folder: Path) -> None:
    header, location = f'[tool.stacklint.target."{key}"]', key.partition(":")[0]
    if isinstance(table, dict) and (suffix := next((name for name in ("py", "ipynb") if name in table), None)):
        raise ValueError(f'a file name needs quotes: [tool.stacklint.target."{key}.{suffix}"]')
    _check_keys(table, TargetSettings, header)
    is_module = all(part.isidentifier() for part in location.split(".")) and not location.endswith((".py", ".ipynb"))
    if not is_module and not (folder / location).is_file():
        raise ValueError(f"{header} names no file; its path starts at the folder of pyproject.toml")


def _check_scenarios(tables: object, header: str) -> None:
    named = tables.items() if isinstance(tables, dict) else [("", tables)]
    for name, table in named:
        if not name.strip() or not isinstance(table, dict) or name in ("context", "env", "state"):
            raise ValueError(f"each scenario needs a table with a name, such as {header}.guest]")
        _check_keys(table, Scenario, f"{header}.{name}]")


def _check_keys(table: object, kind: type[Demands], header: str) -> None:
    known = kind.__struct_encode_fields__
    for key, value in table.items() if isinstance(table, dict) else ():
        if key == "policy" and key in known:
            _check_keys(value, Demands, f"{header[:-1]}.policy]")
        if key == "scenario" and key in known:
            _check_scenarios(value, f"{header[:-1]}.scenario")
        if key in known:
            continue
        if kind in (Demands, Scenario) and key in Settings.__struct_encode_fields__:
            raise ValueError(f"`{key}` cannot be set in {header}; its keys are {', '.join(known)}")
        if key in Settings.__struct_encode_fields__:
            raise ValueError(f"`{key}` cannot be set in {header}; move it to [tool.stacklint]")
        advice = did_you_mean(key, known, f"the keys are {', '.join(known)}")
        raise ValueError(f"there is no setting `{key}` in {header}; {advice}")


def table_of_another_tool(folder: Path, *keys: str) -> dict[str, Any]:
    """A table of the folder's `pyproject.toml`. Empty if it cannot be read, since it is only a hint to us."""
    try:
        table = tomllib.loads((folder / SETTINGS_FILE).read_text("utf-8-sig"))
        for key in keys:
            table = table[key]
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return table if isinstance(table, dict) else {}
