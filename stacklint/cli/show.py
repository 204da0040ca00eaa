import click

from stacklint.cli.loading import (
    exit_if_failed,
    format_option,
    load_options,
    one_target,
    report_snapshots,
    run_option,
    snapshots_of,
)
from stacklint.output import json
from stacklint.output.mermaid import render_mermaid
from stacklint.output.show import agent_json, render_agents
from stacklint.settings import Project
from stacklint.targets.options import LoadOptions


@click.command()
@click.argument("target", required=False)
@format_option("text", "json", "mermaid")
@run_option
@load_options
def show(target: str | None, output_format: str, project: Project, options: LoadOptions) -> None:
    """Show what an agent is.

    Prints the agent tree and who may call which tool. Then, for each agent: its middleware, the order in which hooks
    fire, its skills and memory, and the tools and the system prompt as the provider would get them.
    """
    snapshots = list(snapshots_of(one_target(target, options), project, options))
    results = report_snapshots(snapshots)
    if output_format == "json":
        agents = [agent_json(agent, snapshot.target) for snapshot in snapshots for agent in snapshot.agents]
        click.echo(json.document(agents=agents, targets=[json.target(result) for result in results]))
    elif built := [snapshot for snapshot in snapshots if any(agent.assembled for agent in snapshot.agents)]:
        click.echo(render_mermaid(built) if output_format == "mermaid" else "\n\n".join(map(render_agents, built)))
    exit_if_failed(results)
