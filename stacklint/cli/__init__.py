"""The command line. Each command is a module that is imported only when it is used."""

import gc
import importlib
import io
import os
import signal
import sys
from pathlib import Path
from typing import Any

import click

from stacklint.errors import StacklintError
from stacklint.wording import nearest

_COMMANDS = {
    "check": "Lint agents.",
    "show": "Show what an agent is: its tree, stack, hooks, tools and prompt.",
    "trace": "Play a conversation offline, and print what each hook does.",
    "tokens": "Show what each tool and each part of the prompt costs.",
    "profile-key": "Show which profile keys a model is looked up under.",
    "lock": "Record the agents in stacklint.lock.",
    "diff": "Compare the agents with stacklint.lock, or with another environment.",
    "report": "Write one self-contained HTML page.",
    "server": "Run the language server, for editors.",
    "rules": "List the rules.",
    "explain": "Print one rule's page.",
    "completion": "Print the script that completes commands in bash, zsh or fish.",
}
_LOADING = _COMMANDS.keys() - {"server", "rules", "explain", "completion"}
"""These start the project's interpreter at once. The server may not, since it must first see that it is trusted."""
_LIBRARIES = ("deepagents", "langchain", "langchain-core", "langgraph")
INTERRUPTED = 130


class _Commands(click.Group):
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

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StacklintError as error:
            from stacklint.output.terminal import safe

            click.echo(f"error: {safe(str(error))}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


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
            stream.reconfigure(errors="backslashreplace")
    # pre-commit activates the hook's own environment, which would hide the project's `.venv`.
    if os.environ.get("PRE_COMMIT") and os.environ.get("VIRTUAL_ENV") == sys.prefix:
        del os.environ["VIRTUAL_ENV"]
    # Unwind on a kill too, so that the workers and their scratch folder go with us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if _LOADING.intersection(sys.argv[1:2]) and {"-h", "--help"}.isdisjoint(sys.argv):
        from stacklint.targets.supervisors import head_start

        head_start(sys.argv[2:])
    gc.set_threshold(100_000, 20, 100)  # Most of what a run allocates stays in use to its end.
    stacklint(prog_name="stacklint", color=False if os.environ.get("NO_COLOR") else None)
