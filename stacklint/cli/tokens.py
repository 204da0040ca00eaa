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
    report_targets,
    run_option,
    scenario_option,
    snapshots_of,
)
from stacklint.errors import StacklintError
from stacklint.lint.gaps import target_result
from stacklint.lint.project import budget_of
from stacklint.lint.results.report import TargetResult, Unseen
from stacklint.output import json
from stacklint.output.terminal import one_line
from stacklint.output.tokens import render_markdown, render_sheets
from stacklint.output.tokens_data import agents_json, render_csv
from stacklint.settings import Project
from stacklint.snapshot import Agent, Budget, Problem, Snapshot
from stacklint.targets.discovery import Target
from stacklint.targets.inspection import find_targets, inspect_one
from stacklint.targets.langgraph_config import FILE_NAME
from stacklint.targets.options import LoadOptions
from stacklint.tokens.budget import unmatched_note
from stacklint.tokens.conversation import SCRIPT, conversation_of
from stacklint.tokens.models import METHODS, STOCK_MODEL, counter_for
from stacklint.tokens.prices import price_of
from stacklint.tokens.sheets import CountOptions, Sheet, agent_sheets, tool_file_sheet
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
@click.option("--rehearse", is_flag=True, help="Also play a conversation, and price it with the provider's cache.")
@click.option("--max-tokens", metavar="N", type=click.IntRange(1), help="Exit 1 if an agent costs more.")
@click.option("--max-tool-tokens", metavar="N", type=click.IntRange(1), help="Exit 1 if one tool costs more.")
@click.option("--stock", is_flag=True, help="Count the stock deep agent, and none of yours.")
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
    stock: bool,
    output_format: str,
    project: Project,
    options: LoadOptions,
) -> None:
    """Show what each tool and each part of the prompt costs on every call, and where to save.

    TARGET is anything that `check` takes, or a JSON file of tools: an MCP tools/list result, or an OpenAI or
    Anthropic tool list. With none: the agents that `check` finds, or the stock deep agent if there are none.
    """
    if not all(model.strip() for model in models):
        raise click.UsageError("--model needs a model, such as openai:gpt-5")
    if stock and (target or options.run or options.scenario):
        raise click.UsageError("--stock cannot go with a TARGET, --run or --scenario")
    flags = {"max_tokens": max_tokens, "max_tool_tokens": max_tool_tokens}
    project = project.overridden(**{name: value for name, value in flags.items() if value})
    counting = CountOptions(tuple(dict.fromkeys(models)), method, project.settings.limits)
    is_tool_file = target is not None and Path(target).suffix.lower() == ".json" and Path(target).name != FILE_NAME
    if rehearse and is_tool_file:
        raise click.UsageError("--rehearse cannot go with a file of tools: it plays an agent")
    if target and is_tool_file:
        sheets, results = _count_tool_file(target, counting)
    else:
        options = replace(options, scripts=[SCRIPT]) if rehearse else options
        with _preloading(counting.models, method):
            # The usual scenes are for `check`.
            snapshots = _capture(target, project.overridden(rehearse=False), options, stock=stock)
        snapshots = [replace(snapshot, budget=budget_of(snapshot, project)) for snapshot in snapshots]
        sheets = [sheet for each in snapshots for sheet in agent_sheets(each, replace(counting, budget=each.budget))]
        results = [_result(snapshot, has_counts=bool(sheets), is_played=rehearse) for snapshot in snapshots]
        results = results if target or stock or options.scenario else _with_unmatched_budgets(results, snapshots)

    if output_format == "json":
        click.echo(json.document(agents=agents_json(sheets, by), targets=[json.target(each) for each in results]))
    elif sheets:
        click.echo(_FORMATS[output_format](sheets, by))
    report_targets(results)
    is_over = _report_overruns(sheets)
    exit_if_failed(results)
    sys.exit(int(is_over))


def _count_tool_file(target: str, counting: CountOptions) -> tuple[list[Sheet], list[TargetResult]]:
    try:
        file = read_tool_file(Path(target))
    except StacklintError as error:
        return [], [target_result(Snapshot(target, failure=Problem(str(error))))]
    notes = () if counting.models else (f"counted for {STOCK_MODEL}; choose another model with --model",)
    paged = Problem("it has a `nextCursor`, so the server has more tools", "add the other pages to its list")
    results = [target_result(Snapshot(target, gaps=(paged,) if file.has_more else (), notes=notes))]
    return [tool_file_sheet(target, file.tools, counting)], results


def _capture(target: str | None, project: Project, options: LoadOptions, *, stock: bool) -> list[Snapshot]:
    if not options.probe:
        raise click.UsageError("tokens are counted in the request that the probe captures, so leave out --no-probe")
    counted = f"this counts `create_deep_agent(model={STOCK_MODEL!r})`"
    if stock:
        return [_stock_agent(project, options, counted)]
    found = [] if options.run else find_targets([target] if target else [], project)
    # A folder that holds no agent is itself the one target, with an error.
    if not (target or project.settings.targets) and [each.location for each in found] == ["."]:
        return [_stock_agent(project, options, f"no agent was found in this folder, so {counted}")]
    return list(snapshots_of((), project, replace(options, tries=False), find=lambda *_: found))


def _stock_agent(project: Project, options: LoadOptions, note: str) -> Snapshot:
    stock = Target("the stock deep agent", "")
    snapshot = inspect_one(stock, project, options, lambda job: replace(job, before_import=_STOCK_AGENT, setup=None))
    return replace(snapshot, notes=(note,), placeholders=(), entry="")


def _result(snapshot: Snapshot, *, has_counts: bool, is_played: bool) -> TargetResult:
    """What was not counted is only a gap, as in `check`, unless it has a budget or the whole run counted nothing."""
    result = target_result(snapshot)
    has_budget = snapshot.budget != Budget()
    missed = [agent for agent in snapshot.agents if agent.assembled and not agent.request]
    limited = [agent for agent in missed if snapshot.budget.of(agent) != Budget()]
    unseen = [gap for gap in result.gaps if gap.fails_the_run]
    if result.failure:
        return result
    if not has_counts or limited:
        whose = f" of `{(limited or missed)[0].route_to()}`" if missed else ""
        message = f"no request{whose} was captured, so its tokens cannot be counted"
        return replace(result, failure=Unseen(message, next((gap.help for gap in result.gaps), ""), name="unseen"))
    if has_budget and unseen:
        message = "an agent that was not seen cannot be said to be within the budget"
        return replace(result, failure=replace(unseen[0], message=message))
    if is_played and (agent := _unplayed(snapshot)):
        message = (
            f"the conversation of `{agent.route_to()}` was not rehearsed in full, so its cached share is not known"
        )
        return replace(result, failure=Unseen(message, next((gap.help for gap in result.gaps), ""), name="unseen"))
    return result


def _with_unmatched_budgets(results: list[TargetResult], snapshots: Sequence[Snapshot]) -> list[TargetResult]:
    agents = [agent for snapshot in snapshots for agent in snapshot.agents]
    names = dict.fromkeys(name for snapshot in snapshots for name, _ in snapshot.budget.named)
    idle = [name for name in names if not any(agent.is_named(name) for agent in agents)]
    notes = [unmatched_note(name, (agent.name for agent in agents)) for name in idle]
    if not notes or any(result.failure for result in results):
        return results
    return [replace(results[0], notes=(*results[0].notes, *notes)), *results[1:]]


def _unplayed(snapshot: Snapshot) -> Agent | None:
    """An agent whose cached share has a limit, and is not known."""
    for agent in snapshot.agents:
        if agent.request and snapshot.budget.of(agent).min_cached_share is not None:
            conversation = conversation_of(snapshot.root_of(agent))
            if conversation is None or not conversation.has_share(agent.route):
                return agent
    return None


def _report_overruns(sheets: Sequence[Sheet]) -> bool:
    messages = dict.fromkeys(
        f"{overrun.message(sheet.title)} ({bill.cost.model})"
        for sheet in sheets
        for bill in sheet.bills
        for overrun in (*bill.overruns, bill.shortfall)
        if overrun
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
