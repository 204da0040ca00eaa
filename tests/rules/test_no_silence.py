"""No limit and no guess makes a rule go quiet: it reports the fault, or is reported as skipped."""

import textwrap

import pytest
from support.cases import copy_case

import stacklint

PRELUDE = '''
import os
import shutil
import time

from deepagents import FilesystemPermission, HarnessProfile, create_deep_agent, register_harness_profile
from deepagents.backends import FilesystemBackend
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.tools import ToolException
from langgraph.types import interrupt

GPT, CLAUDE = "openai:gpt-4.1", "anthropic:claude-sonnet-4-6"

def ping() -> str:
    """Answer with pong."""
    return "pong"

'''
HOOKED = "\nagent = create_agent(CLAUDE, [ping], system_prompt='Be brief.', middleware=[hook])"


def verdict(project, rule, source, *, probe=False):
    project.write("agent.py", PRELUDE + source)
    report = stacklint.check("agent.py", probe=probe)
    (target,) = report.targets
    assert not target.failure
    assert not [gap for gap in target.gaps if gap.kind in ("broken", "too-deep")]
    if any(finding.rule == rule for finding in report.findings):
        return "found"
    return "skipped" if any(skip.rule == rule and skip.cause.kind == "unsure" for skip in target.skips) else "clean"


def chain(first, step, count):
    return "\n".join([first, *(step.format(last=n, next=n + 1) for n in range(count))]) + "\n"


def indented(text):
    return textwrap.indent(text, "    ")


@pytest.mark.parametrize(
    ("rule", "head", "first", "step", "last"),
    [
        ("override-discarded", "def", "v0 = request", "v{next} = v{last}", "v400.override(tools=[])"),
        ("request-mutated", "def", "v0 = request", "v{next} = v{last}.override(messages=[])", "v400.tools.clear()"),
        ("handler-not-awaited", "async def", "v0 = handler(request)", "v{next} = v{last}", "return v400"),
        ("hook-bad-return", "def", "v0 = 'a'", "v{next} = v{last}.strip()", "handler(request); return v400"),
        (
            "system-message-mid-conversation",
            "def",
            "v0 = [*request.messages, SystemMessage('a')]",
            "v{next} = [*v{last}]",
            "return handler(request.override(messages=v400))",
        ),
    ],
)
def test_a_value_is_followed_through_any_number_of_steps(project, rule, head, first, step, last):
    body = indented(f"{chain(first, step, 400)}{last}\nreturn handler(request)")
    hook = f"@wrap_model_call\n{head} hook(request, handler):\n{body}"

    assert verdict(project, rule, hook + HOOKED, probe=True) == "found"


def test_an_update_is_followed_through_any_number_of_merges(project):
    body = indented(chain("v0 = {'unknown': 1}", "v{next} = {{**v{last}, **v{last}}}", 50) + "return v50")
    source = f"@before_model\ndef hook(state, runtime):\n{body}{HOOKED}"

    assert verdict(project, "state-key-undeclared", source) == "found"


@pytest.mark.parametrize(
    ("rule", "deepest", "expected"),
    [
        ("request-mutated", "request.tools.clear(); return handler(request)", "found"),
        ("hook-returns-nothing", "handler(request)", "found"),
        ("hook-bad-return", "handler(request); return 'text'", "found"),
        ("request-mutated", "return handler(request)", "clean"),
    ],
)
def test_helpers_are_followed_to_any_depth_though_the_paths_are_countless(project, rule, deepest, expected):
    step = "def f{next}(request, handler): return f{last}(request, handler) if GPT else f{last}(request, handler)"
    helpers = chain(f"def f0(request, handler): {deepest}", step, 300)
    hook = "@wrap_model_call\ndef hook(request, handler): return f300(request, handler)"

    assert verdict(project, rule, f"{helpers}{hook}{HOOKED}") == expected


def test_a_guard_is_known_through_any_depth_of_helpers(project):
    guard = "def f0(request, handler): return handler(request) if GPT else ToolMessage('no', tool_call_id='1')"
    helpers = chain(guard, "def f{next}(request, handler): return f{last}(request, handler)", 300)
    hook = "@wrap_tool_call\ndef hook(request, handler): return f300(request, handler)\n"
    source = f"{helpers}{hook}agent = create_deep_agent(GPT, [ping], middleware=[hook])"

    assert verdict(project, "guard-not-inherited", source) == "found"


def test_a_helper_is_followed_again_for_another_argument(project):
    helpers = chain("def f0(table): table['seen'] = 1", "def f{next}(table): f{last}(table)", 10)
    hook = f"@before_model\ndef hook(state, runtime):\n{indented('f10({})' + chr(10)) * 70}    f10(state)"

    assert verdict(project, "state-mutated", f"{helpers}{hook}{HOOKED}") == "found"


def test_a_helper_is_followed_again_outside_a_try(project):
    errors = chain("class E0(ToolException): pass", "class E{next}(E{last}): pass", 12)
    helpers = chain("def f0(): raise E12()", "def f{next}(): f{last}()", 10)
    tool = 'def risky():\n    "Try twice."\n    try: f10()\n    except Exception: pass\n    f10()\n'

    assert verdict(project, "tool-error-unhandled", f"{errors}{helpers}{tool}create_agent(GPT, [risky])") == "found"


def test_a_variable_that_is_made_from_itself_ends_the_trace(project):
    source = """
@wrap_model_call
async def hook(request, handler):
    node, text, reply = request.tools, "a", handler(request)
    while node:
        node, text, reply = node.left if text else node.right, text + text[1:], await reply
        node.mark = text
    return reply
"""
    assert verdict(project, "request-mutated", source + HOOKED) == "found"


@pytest.mark.parametrize(
    ("handler", "line", "expected"),
    [
        ("handler", "pass", "found"),
        ("handler", "print(handler)", "found"),
        ("handler", "print(handler(request))", "clean"),
        ("handler", "# Log it, without blocking.", "skipped"),
        ("handler", "print('not a mock')", "skipped"),
        ("_handler", "# A stub.", "clean"),
    ],
)
def test_a_word_is_no_proof_of_a_stub(project, handler, line, expected):
    hook = f"@wrap_tool_call\ndef hook(request, {handler}):\n    {line}\n    return ToolMessage('a', tool_call_id='1')"

    assert verdict(project, "handler-not-called", hook + HOOKED) == expected


@pytest.mark.parametrize(
    ("keys", "model", "expected"),
    [
        (["antropic"], "CLAUDE", "found"),
        (["antropic"], "os.getenv('MODEL', CLAUDE)", "skipped"),
        (["antropic", "anthropic"], "CLAUDE", "skipped"),
        (["openai", "anthropic"], "CLAUDE", "clean"),
        (["anthropic"], "os.getenv('MODEL', CLAUDE)", "clean"),
    ],
)
def test_a_model_from_a_variable_excuses_no_key(project, keys, model, expected):
    profiles = "".join(f"register_harness_profile({key!r}, HarnessProfile())\n" for key in keys)

    assert verdict(project, "profile-key-unmatched", f"{profiles}agent = create_deep_agent({model})") == expected


@pytest.mark.parametrize(
    ("copy", "expected"),
    [("'skils', 'backup'", "found"), ("'a', 'backup/skils'", "skipped"), ("'skils', os.environ['TO']", "skipped")],
)
def test_a_copy_that_never_ran_is_no_proof_of_skills(project, copy, expected):
    project.write("skills/notes/SKILL.md", "---\nname: notes\ndescription: Take notes.\n---\n")
    source = f"def backup(): shutil.copytree({copy})\n"
    source += "agent = create_deep_agent(GPT, backend=FilesystemBackend('.', virtual_mode=True), skills=['/skils/'])"

    assert verdict(project, "skills-not-found", source) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if name == 'shell': interrupt(name)", "clean"),
        ("if name in ('ls', 'cat'): return handler(request)\ninterrupt(name)", "clean"),
        ("if name == 'shell' and request.state: interrupt(name)", "clean"),
        ("if name != 'shell': interrupt(name)", "skipped"),
        ("if name in ('ls', 'shell'): return handler(request)\ninterrupt(name)", "skipped"),
        ("if name in os.environ['GATED']: interrupt(name)", "skipped"),
        ("request.runtime.context.worker.interrupt()", "skipped"),
    ],
)
def test_only_an_interrupt_that_the_tool_reaches_is_a_sure_gate(project, body, expected):
    body = indented(f"name = request.tool_call['name']\n{body}\nreturn handler(request)")
    source = f"@wrap_tool_call\ndef hook(request, handler):\n{body}\n"
    source += "agent = create_agent(GPT, middleware=[ShellToolMiddleware(), hook])"

    assert verdict(project, "shell-without-approval", source) == expected


@pytest.mark.parametrize(
    ("case", "rule"),
    [
        ("skill-unreadable/good_reader_of_another_name.py", "skill-unreadable"),
        ("skills-not-found/good_copied_at_startup.py", "skills-not-found"),
    ],
)
def test_a_guess_is_reported_as_a_skip(project, case, rule):
    copy_case(case, project.folder)

    assert rule in stacklint.check(case).targets[0].skipped_rules


def test_a_shell_that_runs_commands_in_its_own_way_is_no_sure_sandbox(project):
    source = """
from deepagents.backends import LocalShellBackend

class Own(LocalShellBackend):
    def execute(self, command, timeout=None): return os.system(command)

agent = create_deep_agent(GPT, backend=Own(".", virtual_mode=True))
"""
    assert verdict(project, "shell-without-approval", source) == "skipped"


def test_files_in_a_log_are_not_files_in_the_state(project):
    project.write("AGENTS.md", "Be brief.")
    source = "@before_agent\ndef hook(state, runtime): print({'files': 3})\n"
    source += "agent = create_deep_agent(GPT, memory=['AGENTS.md'], middleware=[hook])"

    assert verdict(project, "memory-not-found", source) == "skipped"


DISK = "agent = create_deep_agent(GPT, backend=FilesystemBackend('data', virtual_mode=True), {})"


def test_a_document_that_is_cut_short_is_said_to_be(project):
    project.write("data/AGENTS.md", "Be brief.\n" * 6000 + "Use the `no_such` tool.")

    assert verdict(project, "prompt-unknown-tool", DISK.format("memory=['/AGENTS.md']"), probe=True) == "skipped"


def test_a_folder_that_is_too_large_to_search_is_said_to_be(project):
    for number in range(10_000):
        project.write(f"data/{number}", b"")
    source = DISK.format("memory=['/AGENTS.md'], permissions=[FilesystemPermission(['write'], ['/**'], 'deny')]")

    assert verdict(project, "permission-misses-dotfiles", source) == "skipped"
    assert verdict(project, "memory-not-found", source) == "skipped"


def test_a_pattern_with_too_many_alternatives_is_said_to_be_untried(project):
    source = f"create_deep_agent(GPT, permissions=[FilesystemPermission(['read'], ['/{'{a,b}' * 7}'], 'deny')])"

    assert verdict(project, "permission-shadowed", source) == "skipped"


def test_a_schema_that_is_too_deep_is_a_gap(project):
    source = chain("s0 = {'type': 'string'}", "s{next} = {{'type': 'object', 'properties': {{'a': s{last}}}}}", 70)
    tool = "{'name': 'deep', 'description': 'Go deep.', 'parameters': s70}"
    project.write("agent.py", f"{PRELUDE}{source}agent = create_agent(GPT, [{tool}])")

    assert [gap.kind for gap in stacklint.check("agent.py").targets[0].gaps] == ["too-deep"]


MATCH = "match TIER:\n    case Tier.FREE: return handler(request)\n    case Tier.PAID{}: return handler(request)"
ELIF = "if TIER is Tier.FREE: return handler(request)\nelif TIER == Tier.PAID: return handler(request)"


@pytest.mark.parametrize(
    ("enum", "body", "expected"),
    [
        ("class Tier(Enum): FREE, PAID = 1, 2", MATCH.format(""), "clean"),
        ("class Tier(Enum): FREE, PAID = 1, 2", ELIF, "clean"),
        ("from tiers import Tier", MATCH.format(""), "clean"),
        ("class Tier(Enum): FREE, PAID, TRIAL = 1, 2, 3", MATCH.format(""), "skipped"),
        ("class Tier(Enum): FREE, PAID, TRIAL = 1, 2, 3", ELIF, "skipped"),
        ("class Tier(Enum): FREE, PAID, TRIAL = 1, 2, 3", MATCH.format("") + "\nprint(TIER)", "skipped"),
        ("class Tier(Flag): FREE, PAID = 1, 2", MATCH.format(""), "skipped"),
        ("Tier = Enum('Tier', 'FREE PAID')", MATCH.format(""), "skipped"),
        ("Tier = Enum('Tier', 'FREE PAID')", "if GPT: return None\n" + MATCH.format(""), "found"),
        ("class Tier(Enum): FREE, PAID = 1, 2", MATCH.format(" if GPT"), "found"),
    ],
)
def test_branches_on_an_enum_are_held_against_its_members(project, enum, body, expected):
    project.write("tiers.py", "import enum\nclass Tier(str, enum.Enum):\n    FREE = 'free'\n    PAID = 'paid'")
    source = f"from enum import Enum, Flag\n{enum}\nTIER = Tier.FREE\n"
    source += f"@wrap_model_call\ndef hook(request, handler):\n{indented(body)}"

    assert verdict(project, "hook-returns-nothing", source + HOOKED) == expected


@pytest.mark.parametrize(
    ("own", "expected"), [("", "found"), ("Other()", "skipped"), ("Guard()", "clean"), ("Heir()", "clean")]
)
def test_another_refusing_hook_is_no_sure_stand_in_for_a_guard(project, own, expected):
    source = f"""
class Guard(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        return ToolMessage("no", tool_call_id="1") if "DROP" in str(request.tool_call) else handler(request)

class Heir(Guard):
    pass

class Other(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        return ToolMessage("no", tool_call_id="1") if time.time() < 0 else handler(request)

general = dict(name="general-purpose", description="Helps.", system_prompt="Help.", middleware=[{own}])
agent = create_deep_agent(GPT, [ping], middleware=[Guard()], subagents=[general])
"""
    assert verdict(project, "guard-not-inherited", source) == expected


@pytest.mark.parametrize(
    ("rule", "files", "expected"),
    [
        ("memory-not-found", "{'AGENTS.md': text}", "clean"),
        ("memory-not-found", "{'/notes.md': open('AGENTS.md').read()}", "skipped"),
        ("memory-not-found", "load(text)", "skipped"),
        ("skills-not-found", "{f'skills/{name}/SKILL.md': text for name in os.listdir()}", "clean"),
        ("skills-not-found", "{'AGENTS.md': text, 'skills.md': text}", "skipped"),
    ],
)
def test_files_excuse_only_the_paths_that_they_hold(project, rule, files, expected):
    project.write("AGENTS.md", "Be brief.")
    project.write("skills/notes/SKILL.md", "---\nname: notes\ndescription: Take notes.\n---\n")
    source = "agent = create_deep_agent(GPT, memory=['AGENTS.md'], skills=['skills/'])\n"
    source += f"def ask(text): return agent.invoke({{'messages': [], 'files': {files}}})"

    assert verdict(project, rule, source) == expected
