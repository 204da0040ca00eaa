"""The command line. Each command is a module that is imported only when it is used."""

import importlib
import io
import os
import signal
import sys
from typing import Any

import click

from stacklint.errors import StacklintError

_COMMANDS = {
    "check": "Lint agents.",
    "show": "Show what an agent is: its tree, stack, hooks, tools and prompt.",
    "tokens": "Show what each tool and each part of the prompt costs.",
    "profile-key": "Show which profile keys a model is looked up under.",
    "lock": "Record the agents in stacklint.lock.",
    "diff": "Compare the agents with stacklint.lock, or with another environment.",
    "report": "Write one self-contained HTML page.",
    "rules": "List the rules.",
    "explain": "Print one rule's page.",
}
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def stacklint() -> None:
    """The linter and X-ray for agents built with deepagents and LangChain's create_agent.

    It builds your agent offline, calls no model, and reports what the agent really is.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Unwind on a kill too, so that the workers and their scratch folder go with us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stacklint(prog_name="stacklint", color=False if os.environ.get("NO_COLOR") else None)
