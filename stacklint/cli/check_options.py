"""The flags of `check` that override settings, and those that say how the report is delivered."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from stacklint.cli.completion import rule_names
from stacklint.cli.loading import format_option
from stacklint.settings import Project

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "junit")
"""Each format is a module in `stacklint.output`."""
_SETTINGS = ("select", "fail_on", "fail_on_partial", "rehearse", "cache", "max_tokens", "max_tool_tokens")
_INPUTS = ("*.py", "*.ipynb", "pyproject.toml", "langgraph.json")


@dataclass(frozen=True)
class Delivery:
    output_format: str = "text"
    output: Path | None = None
    exit_zero: bool = False


@dataclass(frozen=True)
class Overrides:
    """The flags that take the place of settings."""

    values: dict[str, Any]
    ignore: list[str]

    def applied_to(self, project: Project) -> Project:
        return project.adjusted(self._override)

    def _override(self, project: Project) -> Project:
        # As in ruff, `--select` starts afresh, and `--ignore` adds to the setting.
        inherited = [] if "select" in self.values else project.settings.ignore
        return project.overridden(**self.values, ignore=[*inherited, *self.ignore])


class FileToWrite(click.Path):
    """Refuses a target, so that `--write-baseline agent.py`, with its FILE forgotten, destroys nothing."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if any(Path(value).match(pattern) for pattern in _INPUTS):
            self.fail(f"{value} would be overwritten; name the file to write, then the targets", param, ctx)
        if not Path(value).parent.is_dir():
            self.fail(f"there is no folder {Path(value).parent}", param, ctx)
        return super().convert(value, param, ctx)


def _names(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",") if name.strip()] if values else None


_RULES: dict[str, Any] = {"metavar": "RULES", "multiple": True, "callback": _names, "shell_complete": rule_names}
_TOKENS: dict[str, Any] = {"metavar": "N", "type": click.IntRange(1)}
rehearse_option = click.option(
    "--rehearse/--no-rehearse",
    default=None,
    help="Play scripted conversations through each agent. Every hook runs; no model and no tool does.",
)
_OPTIONS = (
    click.option("--select", **_RULES, help="Run only these rules or families, separated by commas."),
    click.option("--ignore", **_RULES, help="Leave out these rules or families too."),
    click.option(
        "--fail-on",
        type=click.Choice(["error", "warning", "info"]),
        help="The lowest severity that fails the run. Default: warning.",
    ),
    click.option(
        "--fail-on-partial/--no-fail-on-partial",
        default=None,
        help="Exit 2 if anything was not seen or a rule was skipped, unless `accept-gaps` names it.",
    ),
    rehearse_option,
    click.option(
        "--cache/--no-cache", default=None, help="Reuse each target's result while nothing that it read has changed."
    ),
    click.option("--max-tokens", **_TOKENS, help="The most that an agent's prompt and tools may cost."),
    click.option("--max-tool-tokens", **_TOKENS, help="The most that one tool may cost."),
    click.option(
        "--baseline", metavar="FILE", type=click.Path(dir_okay=False), help="Leave out the findings in this baseline."
    ),
    format_option(*FORMATS),
    click.option("-o", "--output", metavar="FILE", type=FileToWrite(), help="Write the report here, not to stdout."),
    click.option("--exit-zero", is_flag=True, help="Exit 0 despite findings. A target that fails still exits 2."),
)


def check_options(command: Callable[..., None]) -> Callable[..., None]:
    """Goes below `load_options`. The command gets `delivery` and `overrides`."""

    @functools.wraps(command)
    def collect(**arguments: Any) -> None:
        delivery = Delivery(arguments.pop("output_format"), arguments.pop("output"), arguments.pop("exit_zero"))
        flags = {name: arguments.pop(name) for name in _SETTINGS}
        if baseline := arguments.pop("baseline"):
            flags["baseline"] = str(Path(baseline).absolute())
        given = {name: value for name, value in flags.items() if value is not None}
        command(delivery=delivery, overrides=Overrides(given, arguments.pop("ignore") or []), **arguments)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), collect)
