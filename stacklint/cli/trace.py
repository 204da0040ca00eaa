import re
from collections.abc import Sequence
from dataclasses import replace

import click
import msgspec

from stacklint.cli.loading import (
    always_probes,
    exit_if_failed,
    format_option,
    load_options,
    report_targets,
    require_name,
    scenario_option,
    snapshots_of,
)
from stacklint.errors import StacklintError
from stacklint.lint.gaps import target_result
from stacklint.output import json
from stacklint.output.trace import render_scene, scene_json
from stacklint.settings import Project
from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.priced_script import SCRIPT
from stacklint.snapshot.script import QUESTION, Call, Reply, Script, Turn
from stacklint.targets.options import LoadOptions


@always_probes
@click.command()
@click.argument("target", required=False)
@click.option("--agent", metavar="NAME", help="Let this agent make the calls. A subagent is reached through `task`.")
@click.option(
    "--call",
    "calls",
    metavar="TOOL",
    multiple=True,
    callback=lambda _context, _option, texts: tuple(map(_call, texts)),
    help='Call this tool, with the arguments that follow as JSON, if any: refund({"amount": 5}). May be repeated.',
)
@click.option("--message", metavar="TEXT", help="What the user says.")
@click.option("--reject", is_flag=True, help="Reject at each pause, where the default is to approve.")
@click.option("--scene", metavar="NAME", help="Play this scene of `check --rehearse`, as a finding names it.")
@format_option("text", "json")
@scenario_option
@load_options
def trace(
    target: str | None,
    agent: str | None,
    calls: tuple[Call, ...],
    message: str | None,
    reject: bool,
    scene: str | None,
    output_format: str,
    project: Project,
    options: LoadOptions,
) -> None:
    """Play a conversation offline, and print each step.

    Shows each hook as it fires, what it changes, each jump and pause, and the tokens of each request. The model calls
    one tool and then answers. Your hooks really run. No model is called and no tool of yours runs.

    With no TARGET: the agents that `check` finds.
    """
    if not options.probe:
        raise click.UsageError("a trace runs the hooks, so it cannot go with --no-probe")
    if scene and (calls or message or reject):
        raise click.UsageError("--scene has a script of its own, so it cannot go with --call, --message or --reject")
    turn = Turn(message or QUESTION, tuple(Reply((call,)) for call in calls) or (Reply((Call(),)),))
    script = Script("trace", (turn,), (agent,) if agent else (), "reject" if reject else "approve")
    options = replace(options, tries=False, scripts=[SCRIPT] * (scene == SCRIPT.name) if scene else (script,))
    snapshots = list(snapshots_of([target] if target else [], project.overridden(rehearse=bool(scene)), options))
    if any(root.assembled for snapshot in snapshots for root in snapshot.roots):
        _check_names(snapshots, agent, [call.tool for call in calls], scene)
    snapshots = [_narrowed(snapshot, agent, scene) for snapshot in snapshots] if scene else snapshots
    results = [target_result(snapshot) for snapshot in snapshots]
    played = [(snapshot, root, each) for snapshot in snapshots for root in snapshot.roots for each in root.scenes]
    # Of several agents, only some may have the tools.
    played = [each for each in played if _can_call(each[1], agent, calls)] or played
    if output_format == "json":
        traces = [scene_json(root, each, snapshot.target) for snapshot, root, each in played]
        click.echo(json.document(traces=traces, targets=[json.target(result) for result in results]))
    elif played:
        names_targets = len({snapshot.target for snapshot, _, _ in played}) > 1
        scenes = (render_scene(root, each, snapshot.target if names_targets else "") for snapshot, root, each in played)
        click.echo("\n\n".join(scenes))
    report_targets(results)
    exit_if_failed(results)


def _call(text: str) -> Call:
    written = re.fullmatch(r"([^\s=({]+)(?:\s*\((.*)\)|[\s=]*(.*))", text.strip(), re.DOTALL)
    try:
        arguments = written and (written[2] or written[3])
        return Call(written[1] if written else text, msgspec.json.decode(arguments, type=dict) if arguments else None)
    except msgspec.DecodeError as error:
        raise click.BadParameter(f"the arguments in `{text}` must be a JSON object: {error}") from error


def _narrowed(snapshot: Snapshot, agent: str | None, scene: str) -> Snapshot:
    roots = (root for root in snapshot.roots if agent in (None, *(each.name for each in root.walk())))
    kept = (replace(root, scenes=tuple(each for each in root.scenes if each.name == scene)) for root in roots)
    return replace(snapshot, roots=tuple(kept))


def _check_names(snapshots: Sequence[Snapshot], agent: str | None, calls: Sequence[str], scene: str | None) -> None:
    agents = [each for snapshot in snapshots for each in snapshot.agents]
    if agent:
        require_name("agent", agent, [each.name for each in agents])
    if scene:
        require_name("scene", scene, [played.name for each in agents for played in each.scenes])
    callers = [each for each in agents if (each.name == agent if agent else each.parent_name is None)]
    for tool in calls:
        known = [name for caller in callers for name in _tools(caller)]
        if tool not in known and (owner := next((each for each in agents if tool in _tools(each)), None)):
            raise StacklintError(f"`{tool}` is a tool of `{owner.name}`; pass `--agent {owner.name}`")
        require_name("tool", tool, known)


def _can_call(root: Agent, agent: str | None, calls: Sequence[Call]) -> bool:
    callers = [each for each in root.walk() if each.name == agent] if agent else [root]
    return any(all(call.tool in _tools(caller) for call in calls) for caller in callers)


def _tools(agent: Agent) -> list[str]:
    return [*agent.tools, *agent.offered_tools]
