"""The work that jobs and agents share never changes what one of them sees."""

from support.cases import needs_deepagents
from support.workflow import CLEAN

pytestmark = needs_deepagents(">=0.7")


def test_a_profile_plugin_that_only_the_project_has_is_found(project):
    project.write("agent.py", CLEAN)
    project.json("check")
    project.write("house-1.0.dist-info/METADATA", "Name: house\nVersion: 1.0\n")
    project.write("house-1.0.dist-info/entry_points.txt", "[deepagents.harness_profiles]\nhouse = house:register\n")
    project.write(
        "house.py",
        """
        from deepagents import HarnessProfile, register_harness_profile

        def register():
            profile = HarnessProfile(system_prompt_suffix="House rules.")
            register_harness_profile("anthropic:claude-sonnet-4-6", profile)
        """,
    )

    assert "House rules." in project.run("show", "agent.py", "--format", "json").stdout


def test_a_schema_that_one_agents_hook_edits_stays_as_it_was_for_the_next(project):
    project.write(
        "agent.py",
        """
        from deepagents import create_deep_agent
        from langchain.agents.middleware import wrap_model_call

        @wrap_model_call
        def reword(request, handler):
            (ls,) = (tool for tool in request.tools if tool.name == "ls")
            ls.tool_call_schema.model_json_schema()["properties"]["path"]["description"] = "Reworded."
            return handler(request)

        first = create_deep_agent("anthropic:claude-sonnet-4-6", middleware=[reword], name="first")
        second = create_deep_agent("anthropic:claude-sonnet-4-6", name="second")
        """,
    )

    shown = {agent["name"]: str(agent["tools"]) for agent in project.json("show", "agent.py")["agents"]}

    assert "Reworded." in shown["first"]
    assert "Reworded." not in shown["second"]


def test_a_field_that_the_project_edits_is_sent_as_edited(project):
    edit = 'FilesystemMiddleware().tools[0].args_schema.model_fields["path"].description = "Reworded."'
    project.write("agent.py", f"from deepagents import FilesystemMiddleware\n{edit}\n{CLEAN}")

    assert "Reworded." in project.run("show", "agent.py", "--format", "json").stdout
