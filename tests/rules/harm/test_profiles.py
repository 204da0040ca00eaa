import pytest
from support.provider import delegate


def test_task_missing_placeholder_leaves_the_subagents_unnamed(harm):
    agent = harm.load("task-missing-placeholder/bad_literal.py").agent

    assert "fact-checker" not in harm.first_request(agent).text


def test_task_bad_placeholder_reaches_the_model_unfilled(harm):
    agent = harm.load("task-bad-placeholder/bad_angle_brackets.py").agent

    assert harm.first_request(agent).tools["task"]["description"].endswith("<available_agents>")


def test_task_bad_placeholder_raises_on_a_second_field(harm):
    with pytest.raises(KeyError, match="limit"):
        harm.load("task-bad-placeholder/bad_second_field.py")


def test_excluded_not_a_set_raises_at_the_first_merge(harm):
    with pytest.raises(TypeError, match="unsupported operand"):
        harm.load("excluded-not-a-set/bad_list_registered_twice.py")


def test_excluded_not_a_set_hides_tools_by_substring(harm):
    agent = harm.load("excluded-not-a-set/bad_bare_string.py").agent

    assert "ls" not in harm.first_request(agent).tools


def test_profile_key_unmatched_skips_the_profile(harm):
    agent = harm.load("profile-key-unmatched/bad_class_name.py").agent

    assert "Cite file paths." not in harm.first_request(agent).system


def test_profile_registered_late_changes_nothing(harm):
    agent = harm.load("profile-registered-late/bad_setup_method.py").agent

    assert "Cite file paths." not in harm.first_request(agent).system


def test_profile_merged_piles_exclusions_on_the_next_agent(harm):
    writer = harm.load("profile-merged/bad_exclusions_pile_up.py").writer

    assert "write_file" not in harm.first_request(writer).tools


def test_profile_shadowed_never_sends_the_suffix(harm):
    agent = harm.load("profile-shadowed/bad_codex_instance.py").agent

    assert "Cite file paths." not in harm.first_request(agent).system


def test_builtin_suffix_replaced_drops_the_shipped_guidance(harm):
    from deepagents import create_deep_agent

    stock = harm.first_request(create_deep_agent("anthropic:claude-sonnet-4-6")).system
    agent = harm.load("builtin-suffix-replaced/bad_sonnet.py").agent

    assert "<use_parallel_tool_calls>" in stock
    assert "<use_parallel_tool_calls>" not in harm.first_request(agent).system


def test_profile_ignored_leaves_a_built_model_as_it_is(harm):
    llm = harm.load("profile-ignored/bad_provider_profile_with_instance.py").llm

    assert llm.root_client.max_retries != 7


def test_base_prompt_replaces_subagent_instructions(harm):
    harm.run(harm.load("base-prompt-replaces-subagent/bad_inherited_model.py").agent, delegate("fact-checker"))

    assert harm.requests[1].system.startswith("Cite file paths.")
    assert "You verify claims" not in harm.requests[1].system


def test_excluded_tool_unknown_leaves_the_tool_on_offer(harm):
    agent = harm.load("excluded-tool-unknown/bad_short_name.py").agent

    assert "write_file" in harm.first_request(agent).tools


def test_override_unknown_tool_is_dropped(harm):
    agent = harm.load("override-unknown-tool/bad_renamed_user_tool.py").agent

    assert "Use sparingly" not in harm.first_request(agent).text


def test_override_not_applied_to_a_plain_function(harm):
    agent = harm.load("override-not-applied/bad_plain_function.py").agent

    assert harm.first_request(agent).tools["spell"]["description"] == "Spell a word."


def test_excluded_middleware_invalid_raises(harm):
    with pytest.raises(ValueError, match="matched no middleware"):
        harm.load("excluded-middleware-invalid/bad_misspelt.py")


def test_own_middleware_excluded_leaves_no_caching(harm):
    agent = harm.load("own-middleware-excluded/bad_cache_by_class.py").agent

    assert "cache_control" not in harm.first_request(agent).text
