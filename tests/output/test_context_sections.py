import click
from inline_snapshot import snapshot

import stacklint
from stacklint.output.context import context_json, context_sections

AGENT = """
from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from langchain_openai import ChatOpenAI

agent = create_deep_agent(
    ChatOpenAI(model="house", profile={"max_input_tokens": 100_000}),
    backend=CompositeBackend(FilesystemBackend(".", virtual_mode=True), {"/thread/": StateBackend()}),
    skills=["/team/", "/own/", "/team/triage/", "/thread/"],
    memory=["/AGENTS.md", "/thread/notes.md"],
)
"""


def skill(name):
    return f"---\nname: {name}\ndescription: Does it.\n---\nDo it.\n"


def captured(project, code):
    project.write("agent.py", code)
    return stacklint.capture("agent.py").roots[0]


def shown(agent):
    return click.unstyle("\n".join(context_sections(agent)))


def test_it_says_what_loaded_and_why_the_rest_did_not(project):
    project.write("team/triage/SKILL.md", skill("triage"))
    project.write("team/deploy/SKILL.md", "# Deploy\n")
    project.write("own/triage/SKILL.md", skill("triage"))
    project.write("AGENTS.md", "Be brief.")

    agent = captured(project, AGENT)

    assert shown(agent) == snapshot("""\
Skills
  loaded      triage  /own/triage/SKILL.md
  not loaded  triage  /team/triage/SKILL.md  a later skill has the same name
  not loaded  -       /team/deploy/SKILL.md  has no frontmatter
  not loaded  -       /team/triage/          is a skill's own folder
  unknown     -       /thread/               is looked up in the thread's state when the agent runs
Memory
  loaded   /AGENTS.md        9 characters
  unknown  /thread/notes.md  is looked up in the thread's state when the agent runs
Summarization (the model's window is 100,000 tokens)
  SummarizationMiddleware  at 85,000 tokens\
""")
    report = context_json(agent)
    assert [entry["loaded"] for entry in report["skills"]] == [True, False, False, False, None]
    assert report["memory"][0] == {"path": "/AGENTS.md", "loaded": True, "detail": "9 characters"}
    assert report["summarization"][0]["trigger"] == [{"tokens": 85_000, "messages": None, "fraction": 0.85}]


def test_it_shows_what_a_hook_put_into_the_state(project):
    agent = captured(
        project,
        f"""
        from deepagents.backends import StateBackend
        from deepagents.backends.utils import create_file_data
        from deepagents.middleware import FilesystemMiddleware, SkillsMiddleware
        from langchain.agents import create_agent
        from langchain.agents.middleware import before_agent

        @before_agent(state_schema=FilesystemMiddleware().state_schema)
        def seed(state, runtime):
            return {{"files": {{"/skills/triage/SKILL.md": create_file_data({skill("triage")!r})}}}}

        skills = SkillsMiddleware(backend=StateBackend(), sources=["/skills/"])
        agent = create_agent("openai:gpt-4o", middleware=[seed, FilesystemMiddleware(), skills])
        """,
    )

    assert shown(agent) == "Skills\n  loaded  triage  /skills/triage/SKILL.md"


def test_it_says_when_a_summarizer_never_fires(project):
    agent = captured(
        project,
        """
        from langchain.agents import create_agent
        from langchain.agents.middleware import SummarizationMiddleware

        late = SummarizationMiddleware("openai:gpt-4o", trigger=("tokens", 200_000))
        agent = create_agent("openai:gpt-4o", middleware=[late])
        """,
    )

    assert shown(agent).endswith("never: 200,000 tokens do not fit the window")


def test_a_plain_agent_has_no_section(project):
    agent = captured(project, 'from langchain.agents import create_agent\nagent = create_agent("openai:gpt-4o")\n')

    assert shown(agent) == ""
    assert context_json(agent) == {"skills": [], "memory": [], "context_window": 128_000, "summarization": []}


def test_a_skills_name_cannot_drive_the_terminal(project):
    project.write("own/triage/SKILL.md", skill('"tri\\e[2Jage"'))

    assert "tri\\x1b[2Jage" in shown(captured(project, AGENT))
