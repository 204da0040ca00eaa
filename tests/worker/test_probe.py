import runpy
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.provider import delegate
from support.sources import agent_file

import stacklint
from stacklint.snapshot import PromptPart
from stacklint.worker.describe.request.prompt import rewritten

FULL_AGENT = """
from pathlib import Path
from deepagents import HarnessProfile, create_deep_agent, register_harness_profile
from deepagents.backends import FilesystemBackend
from langchain.agents.middleware import wrap_model_call
from langchain_openai import ChatOpenAI

def lookup(order: str, verbose: bool = False) -> str:
    "Look up an order."

@wrap_model_call
def no_grep(request, handler):
    return handler(request.override(tools=[tool for tool in request.tools if tool.name != "grep"]))

profile = HarnessProfile(base_system_prompt="BASE", system_prompt_suffix="SUFFIX", excluded_tools=frozenset({{"glob"}}))
for key in ("anthropic", "openai"):
    register_harness_profile(key, profile)
agent = create_deep_agent(
    {model}, [lookup], system_prompt="USER", middleware=[no_grep], skills=["/skills/"], memory=["/AGENTS.md"],
    backend=FilesystemBackend(Path(__file__).parent, virtual_mode=True),
)
"""


@pytest.mark.parametrize("model", ['"anthropic:claude-sonnet-4-5"', '"openai:gpt-4.1"', 'ChatOpenAI(model="gpt-4.1")'])
@pytest.mark.long
def test_show_equals_what_the_provider_receives(project, provider, fresh_profiles, model):
    project.write("AGENTS.md", "Use British spelling.")
    project.write("skills/notes/SKILL.md", "---\nname: notes\ndescription: Draft release notes.\n---\nGroup by area.")
    file = project.write("agent.py", FULL_AGENT.format(model=model))

    shown = project.json("show", "agent.py")["agents"]
    provider.script[:] = [delegate()]
    runpy.run_path(str(file))["agent"].invoke({"messages": [("user", "hi")]})

    for agent, received in zip(shown, provider.requests[:2], strict=True):
        assert agent["system_prompt"] == received.system
        sent = [
            (tool["name"], {"description": tool["description"], "parameters": tool["parameters"]})
            for tool in agent["tools"]
        ]
        assert sent == list(received.tools.items())
    main = shown[0]
    parts = {part["source"]: part["text"].strip() for part in main["system_prompt_parts"]}
    assert (parts["user"], parts["profile base"], parts["profile suffix"]) == ("USER", "BASE", "SUFFIX")
    assert "British" in parts["MemoryMiddleware"]
    assert "Draft release notes" in parts["SkillsMiddleware"]
    assert {tool["name"]: tool["hidden_by"] for tool in main["hidden_tools"]} == {
        "glob": "_ToolExclusionMiddleware",
        "grep": "no_grep",
        "execute": "FilesystemMiddleware",
    }


def capture(project, body, **options):
    project.write("agent.py", agent_file("from langchain.agents.middleware import *\n" + body))
    return stacklint.capture("agent.py", **options)


def with_middleware(layers, more=""):
    return f"\nagent = create_agent('anthropic:claude-haiku-4-5', [ping], middleware=[{layers}], {more})"


def test_nothing_behind_the_model_runs_and_the_users_checkpointer_stays_empty(project):
    body = """
from langgraph.checkpoint.memory import InMemorySaver
class Saver(InMemorySaver):
    def put(self, *args):
        open("tripped", "w")
@before_agent(can_jump_to=["end"])
def gate(state, runtime):
    return {"jump_to": "end"}
@after_agent
def bill(state, runtime):
    open("tripped", "w")
"""
    layers = "gate, bill, ModelRetryMiddleware(), ModelFallbackMiddleware('anthropic:claude-opus-4-5')"

    (agent,) = capture(project, body + with_middleware(layers, "checkpointer=Saver()"), allow=["write"]).agents

    assert agent.request.model == "anthropic:claude-haiku-4-5"
    assert [(obstacle.middleware, obstacle.event) for obstacle in agent.probe.obstacles] == [("gate", "before_agent")]
    assert not (project.folder / "tripped").exists()


def test_a_selectors_own_model_call_is_not_taken_for_the_agents(project):
    (agent,) = capture(project, with_middleware("LLMToolSelectorMiddleware()", "system_prompt='Mine.'")).agents

    assert (agent.request.system_prompt, agent.request.tool_names) == ("Mine.", ("ping",))
    assert [obstacle.is_by_design for obstacle in agent.probe.obstacles] == [True]


@pytest.mark.parametrize(
    ("layer", "model"),
    [
        ("LLMToolSelectorMiddleware()", "gpt-4.1"),
        ("ModelRouterMiddleware(choices=choices, instructions='Pick.', classifier=classifier)", "gpt-4.1-mini"),
        ("AutoModeMiddleware(tools=['ping'], classifier=classifier)", "gpt-4.1"),
        ("OpenAIAutoModeMiddleware(tools=['ping'], model='gpt-6-luna')", "gpt-4.1"),
    ],
)
def test_a_librarys_middleware_that_is_meant_to_ask_a_model_leaves_no_gap(project, layer, model):
    pytest.importorskip("langchain.agents.middleware.model_router")
    source = f"""
        from langchain.agents.middleware import *
        from langchain_openai.decisions import OpenAIClassifier
        from langchain_openai.middleware import OpenAIAutoModeMiddleware

        classifier = OpenAIClassifier(model="gpt-6-luna")
        choices = {{"easy": ModelChoice("openai:gpt-4.1-mini", "Easy."), "hard": ModelChoice("openai:gpt-5", "Hard.")}}
        agent = create_agent("openai:gpt-4.1", [ping], system_prompt="Mine.", middleware=[{layer}])
    """
    project.write("agent.py", agent_file(source))

    (target,) = stacklint.check("agent.py", rehearse=True).targets

    assert (target.status, target.reason) == ("ok", None)
    assert capture(project, textwrap.dedent(source)).agents[0].request.model == f"openai:{model}"


def test_a_model_that_only_the_config_names_is_unknown_until_the_context_setting_does(project):
    source = "from langchain.chat_models import init_chat_model\nagent = create_agent(init_chat_model(), [ping])"
    project.write("agent.py", agent_file(source))
    assert "the model of main is unknown: it has no default" in stacklint.check("agent.py").targets[0].reason

    project.write("pyproject.toml", '[tool.stacklint]\ncontext.model = "openai:gpt-4.1"')

    assert project.json("check", "agent.py")["targets"][0]["status"] == "ok"


def test_a_shell_is_not_started_even_where_processes_are_allowed(project):
    layer = "ShellToolMiddleware('.', startup_commands=['touch tripped'])"

    (agent,) = capture(project, with_middleware(layer), allow=["subprocess"]).agents

    assert "shell" in agent.request.tool_names
    assert not (project.folder / "tripped").exists()


NEEDS_CONTEXT = """
@dynamic_prompt
async def greet(request):
    return "Hello " + request.runtime.context["user"]
""" + with_middleware("greet")


def test_a_hook_that_raises_is_left_out_and_reported(project):
    snapshot = capture(project, NEEDS_CONTEXT)

    assert snapshot.agents[0].request.tool_names == ("ping",)
    assert "without `greet.wrap_model_call`, which raised TypeError" in snapshot.unseen[0].message


def test_the_context_comes_from_the_intercepted_call_or_the_settings(project):
    invoked = capture(project, NEEDS_CONTEXT + "\nagent.invoke(ASK, context={'user': 'caller'})")
    project.write("pyproject.toml", '[tool.stacklint.target."agent.py"]\ncontext = { user = "settings" }')
    configured = capture(project, NEEDS_CONTEXT)

    assert invoked.agents[0].request.system_prompt == "Hello caller"
    assert configured.agents[0].request.system_prompt == "Hello settings"


def test_without_the_probe_the_rules_that_need_it_are_reported_as_skipped(project):
    project.write("agent.py", agent_file())

    (target,) = project.json("check", "agent.py", "--no-probe")["targets"]

    assert target["status"] == "partial"
    assert "prompt-unknown-tool" in target["skipped_rules"]


@given(st.lists(st.text("ab\n中", max_size=12), max_size=6))
def test_the_parts_of_a_prompt_always_add_up_to_it(versions):
    parts = [PromptPart("user", "a\nb")]
    for number, text in enumerate(versions):
        parts = rewritten(parts, text, f"hook {number}")
        assert "".join(part.text for part in parts) == text


def test_a_request_that_the_client_refuses_is_never_clean(project):
    body = """
from langchain_core.language_models import GenericFakeChatModel
agent = create_agent(GenericFakeChatModel(messages=iter([])), [ping])
"""

    assert "client refuses this agent's request: NotImplementedError" in capture(project, body).unseen[0].message
