from dataclasses import replace

import click

from stacklint.cli.loading import (
    exit_if_failed,
    format_option,
    load_options,
    report_targets,
    require_name,
    run_option,
    scenario_option,
    snapshots_of,
)
from stacklint.lint.gaps import target_result
from stacklint.output import json
from stacklint.output.graphs import graph_json
from stacklint.output.mermaid import render_mermaid
from stacklint.output.show import agent_json, render_agents
from stacklint.settings import Project
from stacklint.snapshot import Snapshot
from stacklint.targets.options import LoadOptions


@click.command()
@click.argument("target", required=False)
@click.option("--agent", metavar="NAME", help="Show only this agent. A route narrows it: billing/general-purpose.")
@format_option("text", "json", "mermaid")
@scenario_option
@run_option
@load_options
def show(target: str | None, agent: str | None, output_format: str, project: Project, options: LoadOptions) -> None:
    """Show what an agent is.

    Prints the agent tree and who may call which tool. Then, for each agent: its middleware, the order in which hooks
    fire, its skills and memory, and the tools and the system prompt as the provider would get them. With no TARGET:
    the agents that `check` finds.
    """
    if agent and output_format == "mermaid":
        raise click.UsageError("a diagram shows the whole tree, so --format mermaid cannot go with --agent")
    options = replace(options, every_tool=True, builds_variants=False)
    snapshots = list(snapshots_of([target] if target else [], project, options))
    results = [target_result(snapshot) for snapshot in snapshots]
    chosen = [(each, snapshot) for snapshot in snapshots for each in snapshot.agents if each.is_named(agent)]
    if agent is not None and not chosen:
        report_targets(results)
        exit_if_failed(results)
        require_name("agent", agent, [each.name for snapshot in snapshots for each in snapshot.agents])
    if output_format == "json":
        agents = [agent_json(*each) for each in chosen]
        graphs = [graph_json(graph, snapshot) for snapshot in snapshots for graph in snapshot.graphs if agent is None]
        click.echo(json.document(agents=agents, graphs=graphs, targets=[json.target(result) for result in results]))
    elif built := [snapshot for snapshot in snapshots if _has_something_to_show(snapshot, agent)]:
        click.echo(
            render_mermaid(built)
            if output_format == "mermaid"
            else "\n\n".join(render_agents(each, agent) for each in built)
        )
    report_targets(results)
    exit_if_failed(results)


def _has_something_to_show(snapshot: Snapshot, name: str | None) -> bool:
    if snapshot.graphs and name is None:
        return True
    return any(each.assembled for each in snapshot.agents) and any(each.is_named(name) for each in snapshot.agents)
