import pytest
from support.provider import call, delegate


def results(state):
    return [message.text for message in state["messages"] if message.type == "tool"]


def test_prompt_unknown_argument_is_dropped_without_a_word(harm):
    agent = harm.load("prompt-unknown-argument/bad_renamed_filter.py").agent

    assert results(harm.run(agent, call("search_orders", customer="Kim", state="late"))) == ["Kim: any"]


def test_prompt_field_unfilled_reaches_the_model(harm):
    agent = harm.load("prompt-field-unfilled/bad_field_in_a_section.py").agent

    assert harm.first_request(agent).system == "Work in `{folder}`. Be brief."


def test_unwanted_default_subagent_runs_when_it_is_called(harm):
    agent = harm.load("unwanted-default-subagent/bad_forbidden_by_name.py").agent

    assert results(harm.run(agent, delegate(), "legal advice")) == ["legal advice"]


def test_cache_never_requested_sends_no_mark(harm):
    request = harm.first_request(harm.load("cache-never-requested/bad_long_runbook.py").agent)

    assert "Step 399" in request.system
    assert "cache_control" not in str(request.body)


def test_summary_drops_history_with_the_request_in_it(harm):
    agent = harm.load("summary-drops-history/bad_long_tool_run.py").agent

    harm.run(agent, *(call("read_chapter", number=number) for number in range(3)), say="How do I drain it?")

    assert "too long to summarize" in harm.requests[-1].text
    assert "drain" not in harm.requests[-1].text


def test_permission_blocks_large_results_that_the_model_is_sent_to(harm):
    agent = harm.load("permission-blocks-large-results/bad_catch_all.py").agent
    state = harm.run(agent, call("read_log"))
    [path] = state["files"]
    assert path in results(state)[0]

    later = harm.run(agent, call("read_file", file_path=path), say=state)

    assert "permission denied" in results(later)[-1]


def test_env_file_readable_sends_the_keys_to_the_provider(harm):
    case = harm.load("env-file-readable/bad_project_as_root.py")
    (case.folder / ".env").write_text("SHOP_KEY=hunter2\n")

    harm.run(case.agent, call("read_file", file_path="/.env"))

    assert "hunter2" in harm.requests[-1].text


def test_subagent_state_not_shared_ends_the_run(harm):
    agent = harm.load("subagent-state-not-shared/bad_needs_a_key.py").agent

    with pytest.raises(KeyError, match="region"):
        harm.run(agent, delegate("surveyor"), say={"messages": [("user", "hi")], "region": "Kent"})


def test_subagent_state_not_shared_loses_the_result(harm):
    state = harm.run(harm.load("subagent-state-not-shared/bad_result_is_dropped.py").agent, delegate("surveyor"))

    assert (results(state), state.get("count")) == (["Counted."], None)


def test_files_stay_in_state_and_none_is_on_disk(harm):
    case = harm.load("files-stay-in-state/bad_default_backend.py")

    state = harm.run(case.agent, call("write_file", file_path="/index.html", content="<p>Hi"))

    assert (list(state["files"]), list(case.folder.rglob("index.html"))) == (["/index.html"], [])


def test_store_shared_between_users_shows_one_the_notes_of_another(harm):
    case = harm.load("store-shared-between-users/bad_fixed_namespace.py")
    harm.run(case.agent, call("write_file", file_path="/notes.md", content="Kim owes 40"), context=case.Caller("kim"))

    state = harm.run(case.agent, call("read_file", file_path="/notes.md"), context=case.Caller("lee"))

    assert "Kim owes 40" in results(state)[0]
