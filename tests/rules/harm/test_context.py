import pytest
from support.cases import needs_deepagents
from support.provider import call, delegate

SKILL = "/skills/release-notes/SKILL.md"
NO_SKILLS = "No skills available yet"
NO_MEMORY = "(No memory loaded)"


def conversation(tokens):
    """About that many tokens, in enough messages for any summarizer to cut some off."""
    turns = [(role, "word" * (tokens // 60)) for _ in range(30) for role in ("user", "assistant")]
    return {"messages": [*turns, ("user", "Go on.")]}


def tokens_in(request):
    return request.text.count("word")


@pytest.mark.parametrize("case", ["bad_default_backend", "bad_host_path_in_virtual_mode"])
def test_skills_not_found_leaves_the_model_without_skills(harm, case):
    agent = harm.load(f"skills-not-found/{case}.py").agent

    assert NO_SKILLS in harm.first_request(agent).system


def test_skills_path_is_skill_loads_nothing_from_a_folder(harm):
    agent = harm.load("skills-path-is-skill/bad_skill_folder.py").agent

    assert NO_SKILLS in harm.first_request(agent).system


def test_skills_path_is_skill_loads_nothing_from_a_file(harm):
    harm.run(harm.load("skills-path-is-skill/bad_skill_file_on_subagent.py").agent, delegate("writer"))

    assert NO_SKILLS in harm.requests[1].system


@pytest.mark.parametrize("case", ["bad_byte_order_mark", "bad_colon_in_description"])
def test_skill_invalid_is_skipped_without_an_error(harm, case):
    agent = harm.load(f"skill-invalid/{case}.py").agent

    assert NO_SKILLS in harm.first_request(agent).system


def test_skills_given_as_str_makes_a_source_of_each_letter(harm):
    system = harm.first_request(harm.load("skills-given-as-str/bad_argument.py").agent).system

    assert "**K Skills**: `k`" in system
    assert "release-notes" not in system


def test_skill_unreadable_is_listed_and_then_denied(harm):
    agent = harm.load("skill-unreadable/bad_closing_deny.py").agent

    result = harm.run(agent, call("read_file", file_path=SKILL))

    assert SKILL in harm.requests[0].system
    assert "permission denied" in result["messages"][2].text


def test_skill_unreadable_is_listed_with_no_tool_to_read_it(harm):
    request = harm.first_request(harm.load("skill-unreadable/bad_no_file_tools.py").releaser)

    assert SKILL in request.system
    assert request.tools == {}


def test_memory_not_found_is_skipped_without_an_error(harm):
    agent = harm.load("memory-not-found/bad_default_backend.py").agent

    assert NO_MEMORY in harm.first_request(agent).system


def test_memory_not_found_raises_on_a_folder(harm):
    agent = harm.load("memory-not-found/bad_directory.py").agent

    with pytest.raises(ValueError, match="is_directory"):
        harm.run(agent)


def test_memory_given_as_str_raises_on_disk(harm):
    agent = harm.load("memory-given-as-str/bad_disk.py").agent

    with pytest.raises(ValueError, match="Failed to download /:"):
        harm.run(agent)


def test_memory_given_as_str_never_loads_from_a_store(harm):
    agent = harm.load("memory-given-as-str/bad_store.py").editor
    agent.store.put(("notes",), "/AGENTS.md", {"content": "Prefer short words.", "encoding": "utf-8"})

    assert NO_MEMORY in harm.first_request(agent).system


def test_summarization_stacked_fires_far_below_the_users_trigger(harm):
    agent = harm.load("summarization-stacked/bad_langchain_subclass.py").agent

    harm.run(agent, say=conversation(205_000))

    assert tokens_in(harm.requests[-1]) < 50_000


@pytest.mark.parametrize(
    "case",
    [
        "bad_unknown_keyword",
        "bad_fraction_of_other_model",
        pytest.param("bad_replaces_default", marks=needs_deepagents(">=0.7")),
    ],
)
def test_summarization_never_triggers_overflows_a_128k_window(harm, case):
    agent = harm.load(f"summarization-never-triggers/{case}.py").agent

    assert tokens_in(harm.first_request(agent, say=conversation(140_000))) > 128_000


def test_context_window_unknown_overflows_a_small_model(harm):
    agent = harm.load("context-window-unknown/bad_house_model.py").agent

    harm.run(agent, say=conversation(60_000))

    assert [tokens_in(request) > 32_768 for request in harm.requests] == [True]
