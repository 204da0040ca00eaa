"""Small projects for the tests of `check`: its settings, ignores, baseline, formats and fixes."""

import textwrap

CLEAN = """\
from deepagents import create_deep_agent

agent = create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Help.")
"""

APPENDED = """\
from deepagents import create_deep_agent
from deepagents.middleware.patch_tool_calls import PatchToolCallsMiddleware


class Patcher(PatchToolCallsMiddleware):
    pass


agent = create_deep_agent(
    "anthropic:claude-sonnet-4-6",
    middleware=[Patcher()],
)
"""
"""One `subclass-appended` warning, on line 5, with line 11 related."""

CRASHING = """\
from deepagents import HarnessProfile, create_deep_agent, register_harness_profile

register_harness_profile("anthropic", HarnessProfile(system_prompt_suffix="Be brief."))
register_harness_profile("anthropic", HarnessProfile(excluded_tools=["grep"]))
agent = create_deep_agent("anthropic:claude-sonnet-4-6")
"""
"""Raises on line 4, which `excluded-not-a-set` explains."""


def configure(project, settings):
    project.write("pyproject.toml", f"[tool.stacklint]\n{textwrap.dedent(settings)}")


def add_rule(project, body, *, name="house_rule", settings=""):
    """A warning of the project's own, whose function has `agent` and runs `body` for each root agent."""
    configure(project, f'rule-paths = ["own"]\n{settings}')
    header = f"""\
from stacklint import Finding, Fix, Severity, rule


@rule(Severity.WARNING)
def {name}(agent):
    "A rule of the house."
    if agent.parent_name:
        return
"""
    project.write(f"own/{name}.py", header + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n")


def commented(source, line, comment):
    lines = source.split("\n")
    lines[line - 1] += f"  {comment}"
    return "\n".join(lines)


def rules_found(project, *arguments):
    return [finding["rule"] for finding in project.json("check", *arguments)["findings"]]
