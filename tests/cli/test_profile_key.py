import pytest

REGISTERS = """
from deepagents import HarnessProfile, register_harness_profile
from langchain_openai import ChatOpenAI

register_harness_profile("openai", HarnessProfile(excluded_tools=frozenset({"grep"})))
register_harness_profile("openai:qwen-max", HarnessProfile(system_prompt_suffix="Be brief."))
model = ChatOpenAI(model="qwen-max")
"""


def keys(project, *arguments):
    lookups = project.json("profile-key", *arguments)["lookups"]
    return {lookup["form"]: [(key["key"], key["matched"]) for key in lookup["keys"]] for lookup in lookups}


def test_a_built_in_profile_matches(project):
    tried = [("anthropic:claude-sonnet-4-6", True), ("anthropic", False)]

    assert keys(project, "anthropic:claude-sonnet-4-6") == {"string": tried, "instance": tried}
    assert "matched, registered by deepagents" in project.run("profile-key", "anthropic:claude-sonnet-4-6").stdout


def test_both_forms_are_shown_where_they_differ(project):
    assert keys(project, "gpt-4.1") == {
        "string": [("gpt-4.1", False)],
        "instance": [("openai:gpt-4.1", False), ("openai", False)],
    }
    assert "resolve differently" in project.run("profile-key", "gpt-4.1").stdout


def test_a_string_needs_no_provider_package(project):
    assert keys(project, "mistralai:mistral-large") == {
        "string": [("mistralai:mistral-large", False), ("mistralai", False)]
    }


@pytest.mark.parametrize("arguments", [("models.py:model",), ("openai:qwen-max", "--with", "models.py")])
def test_the_users_registrations_are_merged_and_attributed(project, arguments):
    project.write("models.py", REGISTERS)

    lookup = project.json("profile-key", *arguments)["lookups"][0]

    assert [key["registered_by"] for key in lookup["keys"]] == [["models.py:5"], ["models.py:4"]]
    assert (lookup["profile"]["system_prompt_suffix"], lookup["profile"]["excluded_tools"]) == ("Be brief.", ["grep"])
    assert 'register_harness_profile("openai:qwen-max", ' in project.run("profile-key", *arguments).stdout


def test_the_registry_is_listed(project):
    project.write("models.py", REGISTERS)

    listing = project.run("profile-key", "--list", "--with", "models.py").stdout

    assert "anthropic:claude-sonnet-4-6" in listing
    assert "models.py:5" in listing


@pytest.mark.parametrize(
    "arguments", [(), ("models.py",), ("models.py:missing",), ("models.py:HarnessProfile",), ("no.py:model",)]
)
def test_bad_input_exits_2(project, arguments):
    project.write("models.py", REGISTERS)

    assert project.run("profile-key", *arguments).exit_code == 2


def test_the_projects_near_misses_are_named_without_running_it(project):
    keys = ['"OpenAI:gpt-4.1"', '"gpt-4.1"', '"ChatOpenAI"', "KEY", '"openai"', "key_of(model)"]
    unrelated = ['"anthropic"', '"openai:o3-mini"']
    calls = "".join(f"register_harness_profile({key}, profile)\n" for key in (*keys, *unrelated))
    project.write("profiles.py", f'raise SystemExit\nKEY = "azure_openai:gpt-4.1"\n{calls}')

    missed = project.json("profile-key", "openai:gpt-4.1")["near_misses"]

    assert [(each["key"], *each["registered_by"], each["reason"].split(":")[0][:8]) for each in missed] == [
        ("OpenAI:gpt-4.1", "profiles.py:3", "no match"),
        ("gpt-4.1", "profiles.py:4", "no match"),
        ("ChatOpenAI", "profiles.py:5", "no match"),
        ("azure_openai:gpt-4.1", "profiles.py:6", "no match"),
        ("openai", "profiles.py:7", "matches "),
        (None, "profiles.py:8", "not seen"),
    ]


def test_a_loaded_key_is_a_near_miss_only_if_it_does_not_match(project):
    project.write("models.py", REGISTERS)

    printed = project.run("profile-key", "openai:qwen_max", "--with", "models.py").stdout

    (row,) = printed.partition("This project's keys")[2].split("\n\n")[0].splitlines()[1:]
    assert row.split()[:2] == ["openai:qwen-max", "models.py:5"]
