import contextlib
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click

from stacklint.cli.loading import (
    always_probes,
    exit_if_failed,
    format_option,
    load_options,
    report_snapshots,
    run_option,
    scenario_option,
    snapshots_of,
)
from stacklint.errors import StacklintError
from stacklint.lint.project import budget_of
from stacklint.lint.results.report import TargetResult
from stacklint.output import json
from stacklint.output.terminal import one_line
from stacklint.output.tokens import render_markdown, render_sheets
from stacklint.output.tokens_data import agents_json, render_csv
from stacklint.settings import Project
from stacklint.snapshot import Budget, Problem, Snapshot
from stacklint.targets.discovery import Target
from stacklint.targets.inspection import inspect_one
from stacklint.targets.langgraph_config import FILE_NAME
from stacklint.targets.options import LoadOptions
from stacklint.tokens.conversation import SCRIPT
from stacklint.tokens.models import METHODS, STOCK_MODEL, counter_for
from stacklint.tokens.prices import price_of
from stacklint.tokens.sheets import CountOptions, Sheet, agent_sheet, tool_file_sheet
from stacklint.tokens.tool_lists import read_tool_file

_FORMATS = {"table": render_sheets, "markdown": render_markdown, "csv": render_csv}
_STOCK_AGENT = f"import deepagents\ndeepagents.create_deep_agent(model={STOCK_MODEL!r})"
_PRELOAD_DELAY = 0.2
"""In seconds. Preloading holds the interpreter's lock, and must not delay the start of the worker."""


@always_probes
@click.command()
@click.argument("target", required=False)
@click.option("--model", "models", metavar="SPEC", multiple=True, help="Count for this model. Repeat it to compare.")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="auto",
    help="auto counts as the model's provider bills; approx is characters / 4, as in LangChain.",
)
@click.option(
    "--by", type=click.Choice(["tool", "source"]), default="tool", help="A row for each tool, or each source."
)
@click.option("--rehearse", is_flag=True, help="Also play a conversation, and show what the provider's cache supplies.")
@click.option("--max-tokens", metavar="N", type=click.IntRange(1), help="Exit 1 if an agent costs more.")
@click.option("--max-tool-tokens", metavar="N", type=click.IntRange(1), help="Exit 1 if one tool costs more.")
@format_option(*_FORMATS, "json")
@scenario_option
@run_option
@load_options
def tokens(
    target: str | None,
    models: tuple[str, ...],
    method: str,
    by: str,
    rehearse: bool,
    max_tokens: int | None,
    max_tool_tokens: int | None,
    output_format: str,
    project: Project,
    options: LoadOptions,
) -> None:
    """Show what each tool and each part of the prompt costs on every call, and where to save.

    TARGET is anything that `check` takes, or a JSON file of tools: an MCP tools/list result, or an OpenAI or
    Anthropic tool list. With none: the configured targets, else the stock deep agent.
    """
    if not all(model.strip() for model in models):
        raise click.UsageError("--model needs a model, such as openai:gpt-5")
    flags = {"max_tokens": max_tokens, "max_tool_tokens": max_tool_tokens}
    project = project.overridden(**{name: value for name, value in flags.items() if value})
    budget = Budget(project.settings.max_tokens, project.settings.max_tool_tokens)
    counting = CountOptions(tuple(dict.fromkeys(models)), method, budget)
    is_tool_file = target is not None and Path(target).suffix.lower() == ".json" and Path(target).name != FILE_NAME
    if rehearse and (is_tool_file or models):
        raise click.UsageError("--rehearse cannot go with a file of tools or --model: it plays the agent as built")
    if target and is_tool_file:
        sheets, results = _count_tool_file(target, counting)
    else:
        options = replace(options, scripts=[SCRIPT]) if rehearse else options
        with _preloading(counting.models, method):
            snapshots = _capture(target, project.overridden(rehearse=False), options)  # The scenes are for `check`.
        snapshots = [replace(snapshot, budget=budget_of(snapshot, project)) for snapshot in snapshots]
        results = report_snapshots(map(_failed_if_uncounted, snapshots))
        sheets = list(_agent_sheets(snapshots, counting))

    if output_format == "json":
        click.echo(json.document(agents=agents_json(sheets, by), targets=[json.target(each) for each in results]))
    elif sheets:
        click.echo(_FORMATS[output_format](sheets, by))
    is_over = _report_overruns(sheets)
    exit_if_failed(results)
    sys.exit(int(is_over))


def _count_tool_file(target: str, counting: CountOptions) -> tuple[list[Sheet], list[TargetResult]]:
    try:
        file = read_tool_file(Path(target))
    except StacklintError as error:
        return [], report_snapshots([Snapshot(target, failure=Problem(str(error)))])
    notes = () if counting.models else (f"counted for {STOCK_MODEL}; choose another model with --model",)
    paged = Problem("it has a `nextCursor`, so the server has more tools", "add the other pages to its list")
    results = report_snapshots([Snapshot(target, gaps=(paged,) if file.has_more else (), notes=notes)])
    return [tool_file_sheet(target, file.tools, counting)], results


def _capture(target: str | None, project: Project, options: LoadOptions) -> list[Snapshot]:
    if not options.probe:
        raise click.UsageError("tokens are counted in the request that the probe captures, so leave out --no-probe")
    if target or options.run or project.settings.targets:
        return list(snapshots_of([target] if target else [], project, replace(options, tries=False)))
    stock = Target("the stock deep agent", "")
    snapshot = inspect_one(stock, project, options, lambda job: replace(job, before_import=_STOCK_AGENT, setup=None))
    note = f"no target was given or configured, so this counts `create_deep_agent(model={STOCK_MODEL!r})`"
    return [replace(snapshot, notes=(note,), placeholders=(), entry="")]


def _failed_if_uncounted(snapshot: Snapshot) -> Snapshot:
    """An agent that was not counted cannot be said to be within a budget."""
    missed = [agent for agent in snapshot.agents if agent.assembled and not agent.request]
    has_counts = any(agent.request for agent in snapshot.agents)
    if snapshot.failure or (has_counts and not (missed and snapshot.budget != Budget())):
        return snapshot
    whose = f" of `{missed[0].route_to()}`" if missed else ""
    return replace(snapshot, failure=Problem(f"no request{whose} was captured, so its tokens cannot be counted"))


def _agent_sheets(snapshots: Sequence[Snapshot], counting: CountOptions) -> Iterator[Sheet]:
    for snapshot in snapshots:
        for agent in snapshot.agents:
            if agent.request:
                yield agent_sheet(snapshot.target, agent, agent.request, replace(counting, budget=snapshot.budget))


def _report_overruns(sheets: Sequence[Sheet]) -> bool:
    messages = dict.fromkeys(
        f"{overrun.message(sheet.title)} ({bill.cost.model})"
        for sheet in sheets
        for bill in sheet.bills
        for overrun in bill.overruns
    )
    for message in messages:
        click.echo(f"{click.style('over budget', fg='red', bold=True)}: {one_line(message)}", err=True)
    return bool(messages)


@contextlib.contextmanager
def _preloading(models: Sequence[str], method: str) -> Iterator[None]:
    """Loads the vocabularies and the prices while this process only waits for a worker.

    Without `models` the agent's are not known yet, so the likeliest are loaded.
    """
    loader = threading.Timer(_PRELOAD_DELAY, _load, (models or (STOCK_MODEL, "openai:gpt-5"), method))
    loader.start()
    try:
        yield
    finally:
        loader.cancel()
        loader.join()


def _load(models: Sequence[str], method: str) -> None:
    for model in models:
        price_of(model, counter_for(model, method=method).text("a"))
