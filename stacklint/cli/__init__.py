"""The command line. Each command is a module that is imported only when it is used."""

import contextlib
import gc
import importlib
import io
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import click

from stacklint import bytecode
from stacklint.cache import nearest_folder
from stacklint.errors import StacklintError
from stacklint.wording import nearest, shortened

_COMMANDS = {
    "init": "Set a project up, so that stacklint sees its real agents.",
    "check": "Lint agents.",
    "show": "Show what an agent is: its tree, stack, hooks, tools and prompt.",
    "trace": "Play a conversation offline, and print what each hook does.",
    "tokens": "Show what each tool and each part of the prompt costs.",
    "profile-key": "Show which profile keys a model is looked up under.",
    "lock": "Record the agents in stacklint.lock.",
    "diff": "Compare the agents with a git branch, with stacklint.lock, or with another environment.",
    "report": "Write one self-contained HTML page.",
    "server": "Run the language server, for editors.",
    "rules": "List the rules.",
    "explain": "Print one rule's page.",
    "completion": "Print the script that completes commands in bash, zsh or fish.",
}
_LOADING = _COMMANDS.keys() - {"server", "rules", "explain", "completion"}
"""The commands that start the project's interpreter at once. The server must first see that it is trusted."""
_LIBRARIES = ("deepagents", "langchain", "langchain-core", "langgraph")
INTERRUPTED = 130


class Launch(NamedTuple):
    """How this process was started. A command that is called from other Python code has none."""

    arguments: list[str]
    started: int
    """The moment of the start, in nanoseconds."""


class _Reporting(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StacklintError as error:
            from stacklint.output.terminal import safe

            click.echo(f"error: {safe(str(error))}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


class _Commands(_Reporting):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(importlib.import_module(f"stacklint.cli.{name}"), name)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            guess = nearest(args[0], _COMMANDS)
            if Path(args[0]).exists():
                guess = f"check {args[0]}"
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {guess!r}?" if guess else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


def _print_versions(context: click.Context, _parameter: click.Parameter, wanted: bool) -> None:
    if not wanted or context.resilient_parsing:
        return
    from importlib import metadata

    from stacklint import __version__

    click.echo(f"stacklint {__version__}")
    for library in _LIBRARIES:
        installed = next(iter(metadata.distributions(name=library)), None)
        click.echo(f"{library} {installed.version if installed else 'is not installed'}")
    click.echo(f"Python {sys.version.split()[0]}")
    context.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "-V",
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_versions,
    help="Print the versions of stacklint and of the libraries beside it.",
)
def stacklint() -> None:
    """The linter and X-ray for agents built with deepagents and LangChain's create_agent.

    It builds your agent offline, calls no model, and reports what the agent really is.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe would get Windows' ANSI code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # pre-commit activates the hook's own environment, which would hide the project's `.venv`.
    if os.environ.get("PRE_COMMIT") and os.environ.get("VIRTUAL_ENV") == sys.prefix:
        del os.environ["VIRTUAL_ENV"]
    _unwind_on_signals()
    bytecode.install()
    gc.set_threshold(100_000, 20, 100)  # Most of what a run allocates stays in use to its end.
    try:
        _run(Launch(sys.argv[1:], time.time_ns()))
    except Exception as error:
        _report_our_bug(error)
        sys.exit(2)  # Python's own status would be 1, which means findings.


def _run(launch: Launch) -> None:
    settings: dict[str, Any] = {"prog_name": "stacklint", "color": False if os.environ.get("NO_COLOR") else None}
    if launch.arguments[:1] == ["check"] and (folder := nearest_folder()):
        from stacklint.cli.answering import give, remembered

        if answer := remembered(folder, launch.arguments):
            replay = click.Command("check", callback=lambda: sys.exit(give(answer)))
            _Reporting(commands=[replay])(["check"], **settings)
    if _LOADING.intersection(launch.arguments[:1]) and {"-h", "--help"}.isdisjoint(launch.arguments):
        from stacklint.targets.supervisors import head_start

        head_start(launch.arguments[1:])
    stacklint(obj=launch, **settings)


def _unwind_on_signals() -> None:
    """A kill or a closed terminal acts like Ctrl-C, so that the workers go with us and no unverified fix stays."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # As under `nohup`.

    def unwind(*_: object) -> None:
        # Both the shell and the kernel tell of a closed terminal, and the second must not cut the unwinding short.
        for number in numbers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, unwind)


def _report_our_bug(error: Exception) -> None:
    import traceback

    from stacklint import __version__
    from stacklint.output.terminal import one_line, safe

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    cause = one_line(f"{type(error).__name__}: {shortened(str(error), 200)} ({place})")
    with contextlib.suppress(OSError):
        if os.environ.get("STACKLINT_TRACEBACK"):
            click.echo(safe("".join(traceback.format_exception(error))), err=True)
        click.echo(f"error: stacklint {__version__} failed unexpectedly: {cause}", err=True)
        click.echo("Please report this, with what the command prints under STACKLINT_TRACEBACK=1.", err=True)
