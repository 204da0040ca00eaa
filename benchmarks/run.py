"""Measures stacklint against plain `python agent.py`, and prints a Markdown table.

Usage: python benchmarks/run.py [--repeats N] [SECTION...], with the interpreter that stacklint is installed in.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import saves
from measuring import STACKLINT, cost_of, medians, print_table

SPAWN = ["env", "STACKLINT_START_METHOD=spawn"]
EXAMPLE = (Path(__file__).parent.parent / "examples" / "support_desk.py").read_text()
ENVIRONMENT = os.environ | {"ANTHROPIC_API_KEY": "unused"}
MANY = """
from deepagents import create_deep_agent
from langchain_core.tools import StructuredTool

def read(day: str) -> str:
    return day

tools = [StructuredTool.from_function(read, name=f"metric_{{n}}", description="Read a metric.") for n in range({tools})]
agents = [create_deep_agent("anthropic:claude-sonnet-4-6", tools, system_prompt="Hi.") for _ in range({agents})]
"""
REHEARSED = (
    MANY.partition("agents = [")[0]
    + """
specs = [dict(name=f"helper_{{n}}", description="Helps.", system_prompt="Hi.") for n in range({subagents})]
agent = create_deep_agent("anthropic:claude-sonnet-4-6", tools, system_prompt="Hi.", subagents=specs)
"""
)
GUARDED = (
    MANY.partition("agents = [")[0].format(tools=10)
    + """
from langchain.agents.middleware import wrap_tool_call
from langchain.messages import ToolMessage

@wrap_tool_call
def guard(request, handler):
    if request.tool_call["name"] == "metric_0":
        return ToolMessage("Not allowed.", tool_call_id=request.tool_call["id"])
    return handler(request)

spec = dict(description="Helps.", system_prompt="Hi.", tools=tools, middleware=[guard])
specs = [dict(spec, name=f"helper_{n}") for n in range(20)]
agent = create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Hi.", subagents=specs)
"""
)
PROFILE = 'register_harness_profile("anthropic:model-{0}", HarnessProfile(excluded_tools=["grep"]))\n'
LONG_FILE = (
    "from deepagents import HarnessProfile, create_deep_agent, register_harness_profile\n"
    + "".join(map(PROFILE.format, range(1000)))
    + 'agent = create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Hi.")\n'
)
LONG_HOOK = (
    "from deepagents import create_deep_agent\nfrom langchain.agents.middleware import wrap_model_call\n"
    + "@wrap_model_call\ndef limit(request, handler):\n"
    + "    request.override(tools=request.tools[:20])\n" * 1000
    + "    return handler(request)\n"
    + 'agent = create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Hi.", middleware=[limit])\n'
)
# The fix makes a frozenset of each list, so the `append` below it then fails.
ROLLED_BACK = (
    "from deepagents import HarnessProfile, create_deep_agent, register_harness_profile\n"
    + "".join(
        f'p{number} = HarnessProfile(excluded_tools=["grep"])\nregister_harness_profile("model-{number}", p{number})\n'
        f'p{number}.excluded_tools.append("glob")\n'
        for number in range(8)
    )
    + 'agent = create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Hi.")\n'
)
FIXED = {"module/agent.py": LONG_FILE, "hook/agent.py": LONG_HOOK, "rolled_back/agent.py": ROLLED_BACK}
"""Written anew before each run."""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def copies(count):
    for number in range(count):
        write(f"copies_{count}/agent_{number}.py", EXAMPLE)
    return f"copies_{count}"


def run_once(command):
    folder = "cached" if "--cache" in command else None  # The other runs change nothing there.
    if "--fix" in command:
        write(command[-1], FIXED[command[-1]])
    return cost_of(command, env=ENVIRONMENT, cwd=folder)


def commands():
    for arguments in (
        ["check", "agent.py"],
        ["check", "--rehearse", "agent.py"],
        ["tokens", "agent.py"],
        ["--help"],
        ["rules"],
        ["explain", "hook-unknown"],
    ):
        yield f"`{' '.join(arguments)}`", arguments


def scaling():
    for count in (10, 100):
        yield f"`check`, {count} files", ["check", copies(count)]
    for count in (10, 100):
        yield f"`check`, {count} agents", ["check", write(f"agents_{count}.py", MANY.format(agents=count, tools=2))]
    for count in (100, 1000):
        yield f"`tokens`, {count} tools", ["tokens", write(f"tools_{count}.py", MANY.format(agents=1, tools=count))]


def rehearsal():
    for kind, counts in (("tools", (20, 200)), ("subagents", (2, 20))):
        for count in counts:
            file = write(f"rehearsed_{count}_{kind}.py", REHEARSED.format(**{"tools": 2, "subagents": 0, kind: count}))
            yield f"`check --rehearse`, {count} {kind}", ["check", "--rehearse", "--exit-zero", file]


def targets():
    """The runs that have a speed to reach."""
    write("cached/pyproject.toml", "")
    write("cached/agent.py", EXAMPLE)
    yield "`check --cache`, nothing changed", ["check", "--cache", "agent.py"]
    yield "`check agent.py`", ["check", "agent.py"]
    yield "`check`, 100 files", ["check", copies(100)]
    yield "`check`, 100 agents", ["check", write("agents_100.py", MANY.format(agents=100, tools=2))]
    labels = ("1,000 findings in a module", "1,000 findings in one hook", "8 fixes that are rolled back")
    for label, file in zip(labels, FIXED, strict=True):
        yield f"`check --fix`, {label}", ["check", "--fix", "--exit-zero", file]


def guarded():
    """What a lock costs when each tool is tried through each route."""
    yield "`lock`, a bare agent", ["lock", write("bare.py", MANY.format(agents=1, tools=0)), "--lock-file", "bare.lock"]
    yield "`lock`, 20 guarded subagents", ["lock", write("guarded.py", GUARDED), "--lock-file", "guarded.lock"]


def spawn():
    yield "`check`, 6 files", ["check", copies(6)]
    yield "`check`, 6 files, spawn", [*SPAWN, STACKLINT, "check", copies(6)]


SECTIONS = (targets, commands, scaling, rehearsal, guarded, spawn)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    every = [section.__name__ for section in (*SECTIONS, saves.watch, saves.server)]
    parser.add_argument("sections", nargs="*", default=every, metavar="SECTION", help=", ".join(every))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    runs = {"`python agent.py`": [sys.executable, write("agent.py", EXAMPLE)]}
    for section in (each for each in SECTIONS if each.__name__ in options.sections):
        runs |= {label: words if STACKLINT in words else [STACKLINT, *words] for label, words in section()}
    if "scaling" in options.sections:
        runs["`python`, 100 agents"] = [sys.executable, "agents_100.py"]
        runs["`python`, 1000 tools"] = [sys.executable, "tools_1000.py"]
    run_once([STACKLINT, "check", "agent.py"])  # Fills the bytecode caches.
    for command in runs.values():
        if "--cache" in command:
            run_once(command)
    costs = medians({label: [command] for label, command in runs.items()}, options.repeats, run_once)

    print_table(costs)
    plain = costs["`python agent.py`"].seconds
    for section in (saves.watch, saves.server):
        for label, value in section(STACKLINT, options.repeats) if section.__name__ in options.sections else ():
            figures = f"{value} |" if isinstance(value, str) else f"{value:.2f} | {value / plain:.2f}"
            print(f"| {label} | {figures} | | | | |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        ENVIRONMENT["XDG_STATE_HOME"] = str(Path(folder, ".state"))
        os.chdir(folder)
        main()
