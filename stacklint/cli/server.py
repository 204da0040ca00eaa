from pathlib import Path

import click

from stacklint.targets.options import LoadOptions


def _folders(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[Path]:
    """An editor starts us without a shell, so nothing has expanded `~`."""
    if "" in values:  # An unset variable would otherwise trust whichever folder is open.
        raise click.BadParameter("it is empty")
    folder = click.Path(exists=True, file_okay=False)
    return [Path(str(folder.convert(Path(value).expanduser(), parameter, context))) for value in values]


@click.command()
@click.option(
    "--trust",
    metavar="FOLDER",
    multiple=True,
    callback=_folders,
    help="Run the code in this folder and below it. Repeat it for more.",
)
@click.option(
    "--python",
    metavar="PATH",
    help="The project's interpreter. Default: VIRTUAL_ENV, the nearest .venv, or this one.",
)
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False, help="Some editors add it.")
def server(trust: list[Path], python: str | None) -> None:
    """Run the language server, on stdin and stdout.

    An editor starts it, and shows findings, quick fixes and token costs when a file is opened or saved.

    Checking an agent runs its code, so nothing is checked outside the folders given with --trust.
    """
    from stacklint.editor.server import serve
    from stacklint.editor.trust import Trust

    serve(Trust(trust), LoadOptions(python=python))
