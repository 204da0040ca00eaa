"""Renames each private name in a copy of the libraries, as any release may: no finding appears, or vanishes unreported.

Each name costs a cold start, so pytest runs this file only when it is named: `pytest tests/library/renames.py`.
"""

import json
import os
import re
import shutil

import pytest
from support.cases import copy_case
from support.private_names import PACKAGES, folder_of

from stacklint.lint.rulebook.registry import built_in_rules
from stacklint.snapshot import Fact
from stacklint.worker.library.names import TABLE

CASES = {
    Fact.BACKEND: [
        "store-missing/bad_direct",
        "store-missing/good_store_on_backend",
        "store-namespace-invalid/bad_email_label",
        "own/store_subclass",
    ],
    Fact.HOOK_SIGNATURES: ["hook-bad-signature/bad_runtime_renamed", "hook-bad-signature/good_method_without_runtime"],
    Fact.HOST_SHELLS: ["shell-without-approval/bad_shell_middleware", "shell-without-approval/good_container"],
    Fact.MEMORY: ["memory-not-found/bad_wrong_name", "memory-not-found/good_files_at_invoke", "own/routed_memory"],
    Fact.MIDDLEWARE_OPTIONS: [
        "middleware-unknown-tool/bad_retry_names_a_subagents_tool",
        "retry-never-runs/bad_error_handler_inside",
        "shell-path-mismatch/good_one_folder",
    ],
    Fact.MODEL: ["context-window-unknown/bad_self_hosted_model", "own/configurable_model"],
    Fact.PAYLOAD: [
        "content-treated-as-str/bad_lower_on_blocks",
        "response-format-not-forced/bad_thinking_factory",
        "response-format-on-model/bad_model_kwargs",
        "system-message-mid-conversation/bad_appended_late",
        "tool-schema-unsupported/bad_int_enum_on_gemini",
        "schema-dict-emptied/bad_nested_response_field",
    ],
    Fact.PERMISSIONS: [
        "permission-shadowed/bad_allow_first",
        "permission-bypassed/bad_subagent_replaces_rules",
        "permission-bypassed/good_replaced_filesystem",
    ],
    Fact.PERMISSION_PATTERNS: ["permission-misses-dotfiles/bad_protected_folder", "skill-unreadable/bad_closing_deny"],
    Fact.PROFILES: [
        "profile-key-unmatched/good_provider_fallback",
        "profile-registered-late/bad_provider_profile",
        "builtin-suffix-replaced/bad_sonnet",
    ],
    Fact.REGISTERED_TOOLS: ["tool-runtime-exposed/bad_postponed_annotation", "own/async_tool_class"],
    Fact.REPLACED_SETTINGS: ["replacement-drops-config/bad_profile_descriptions", "own/summarizer_elsewhere"],
    Fact.REPLACEMENTS: ["replacement-drops-config/bad_backend", "summarization-never-triggers/bad_replaces_default"],
    Fact.RESPONSE_FORMAT: [
        "response-format-not-forced/good_native_output",
        "response-format-unsupported/bad_bare_union",
    ],
    Fact.SKILLS: ["skills-not-found/bad_one_level_too_high", "skills-not-found/good_files_at_invoke"],
    Fact.SUMMARIZERS: [
        "summarization-never-triggers/bad_every_clause_too_high",
        "summarization-never-triggers/bad_replaces_default",
        "summarization-never-triggers/good_own_test",
    ],
}
"""Agents whose findings, or whose lack of them, rest on each fact."""

OWN_CASES = {
    "store_subclass": """
        from deepagents import create_deep_agent
        from deepagents.backends import StoreBackend
        from langgraph.store.memory import InMemoryStore
        class Shared(StoreBackend):
            def _get_store(self): return InMemoryStore()
            def _get_namespace(self): return ("team",)
        agent = create_deep_agent("openai:gpt-4.1", system_prompt="Help.", backend=Shared(namespace=("a.b",)))
    """,
    "routed_memory": """
        from deepagents import create_deep_agent
        from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
        backend = CompositeBackend(StateBackend(), {"/notes/": FilesystemBackend("own", virtual_mode=True)})
        agent = create_deep_agent("openai:gpt-4.1", system_prompt="Help.", backend=backend, memory=["/notes/"])
    """,
    "configurable_model": """
        from langchain.agents import create_agent
        from langchain.agents.middleware import SummarizationMiddleware
        from langchain.chat_models import init_chat_model
        late = SummarizationMiddleware("openai:gpt-4.1", trigger=("tokens", 9_000_000))
        agent = create_agent(init_chat_model("openai:gpt-4.1", configurable_fields=["model"]), middleware=[late])
    """,
    "async_tool_class": """
        from langchain.agents import create_agent
        from langchain_core.tools import BaseTool, StructuredTool
        from pydantic import BaseModel
        class Query(BaseModel):
            text: str
        class Search(StructuredTool):
            async def _arun(self, text: str): ...
        agent = create_agent("openai:gpt-4.1", [Search(name="search", description="", args_schema=Query)])
    """,
    "summarizer_elsewhere": """
        from deepagents import create_deep_agent
        from deepagents.backends import FilesystemBackend, StateBackend
        from deepagents.middleware import SummarizationMiddleware
        own = SummarizationMiddleware("openai:gpt-4.1", backend=StateBackend(), trigger=("tokens", 9000))
        backend = FilesystemBackend("own", virtual_mode=True)
        agent = create_deep_agent("openai:gpt-4.1", system_prompt="Help.", backend=backend, middleware=[own])
    """,
}

REHEARSED = """
    from langchain.agents import create_agent
    agent = create_agent("{model}", system_prompt="Help.")
"""
MODELS = {
    "langchain_anthropic": "anthropic:claude-sonnet-4-5",
    "langchain_core": "openai:gpt-4.1",
    "langchain_google_genai": "google_genai:gemini-2.5-flash",
    "langchain_openai": "openai:gpt-4.1",
}
OWN_CASES |= {f"rehearsed_{package}": REHEARSED.format(model=model) for package, model in MODELS.items()}

DISPENSABLE = (
    "__can_jump_to__", "__root__", "_ConfigurableModel", "_DeepAgentsSummarizationMiddleware", "_EXCLUDED_STATE_KEYS",
    "_LazyAnthropicPromptCachingMiddleware", "_ensure_builtin_profiles_loaded", "_is_unchanged", "_lc_helper",
    "_lc_version", "_merge_profiles", "_over_budget", "_subagents", "_task_description", "_trigger_clauses",
    "_validate_path", "_supports_forced_tool_choice",
)  # fmt: skip
"""A public name or a trial tells the same as each of these."""
ONLY_FOR_A_LOCK = ("_configurable_fields",)
"""`check` does not read these."""
DISPENSABLE_CASES = [
    "builtin-suffix-replaced/bad_sonnet",
    "excluded-not-a-set/bad_list_registered_twice",
    "forced-tool-choice-refused/bad_tool_strategy_new_claude",
    "jump-undeclared/good_declared_on_sync_twin",
    "own/configurable_model",
    "replacement-drops-config/bad_subagents",
    "subagent-no-messages/good_wrapped_graph",
    "subagent-state-conflict/bad_written_by_tool",
    "subagent-state-conflict/good_reducer_and_parent_only",
    "subclass-appended/bad_cache_ttl_factory",
    "task-missing-placeholder/bad_own_middleware",
    *CASES[Fact.SUMMARIZERS],
]


@pytest.mark.parametrize("name", sorted({private.name for private in TABLE} - {*DISPENSABLE, *ONLY_FOR_A_LOCK}))
def test_a_rename_is_reported_and_changes_no_verdict(name, project, tmp_path_factory):
    entries = [private for private in TABLE if private.name == name]
    cases = [case for private in entries for fact in private.facts for case in cases_for(fact, private.package)]
    owners = {private.package for private in entries}
    packages = owners if owners <= {"deepagents", "openai"} else PACKAGES

    before, after = check_around_rename([name], packages, cases, project, tmp_path_factory.mktemp("renamed"))

    skipped = {(target["target"], rule) for target in after["targets"] for rule in target["skipped_rules"]}
    # A true finding that another rule would have explained stays when that rule is skipped.
    effects = {rule.name: rule.supersedes for rule in built_in_rules()}
    unexplained = {(target, effect) for target, rule in skipped for effect in effects[rule]}
    assert {verdict for verdict in verdicts(after) - verdicts(before) if verdict[:2] not in unexplained} == set()
    assert {verdict for verdict in verdicts(before) - verdicts(after) if verdict[:2] not in skipped} == set()
    gaps = [gap for old, new in zip(before["targets"], after["targets"], strict=True) for gap in new_gaps(old, new)]
    assert gaps, "no case reads this name"
    assert all(gap["name"].startswith("library:") for gap in gaps), gaps
    assert not any(name in gap["reason"].split() or "Error" in gap["reason"] for gap in gaps)


def test_names_that_we_can_do_without_change_nothing(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("renamed")

    before, after = check_around_rename(DISPENSABLE, PACKAGES, DISPENSABLE_CASES, project, folder)

    assert after["findings"] == before["findings"]
    assert after["targets"] == before["targets"]


def cases_for(fact, package):
    return [f"own/rehearsed_{package}"] if fact is Fact.REHEARSAL else CASES[fact]


def check_around_rename(names, packages, cases, project, folder):
    """The reports before and after. The cases are renamed too, as their authors would have to."""
    files = [f"{case}.py" for case in dict.fromkeys(cases)]
    for file in files:
        if file.startswith("own/"):
            project.write(file, OWN_CASES[file.removeprefix("own/").removesuffix(".py")])
        elif not (project.folder / file).exists():
            copy_case(file, project.folder)
    command = ["check", *files, *(["--rehearse"] if "rehearsed" in files[0] else [])]
    before = project.json(*command)
    pattern = re.compile(rf"\b(?:{'|'.join(names)})\b".encode())
    libraries = folder / "site-packages"
    for package in packages:
        shutil.copytree(folder_of(package), libraries / package, copy_function=os.symlink)
    for file in (*libraries.rglob("*.py"), *(project.folder / file for file in files)):
        # Of the same length, so that no column moves.
        text, count = pattern.subn(lambda match: match[0].swapcase(), file.read_bytes())
        if count:
            file.unlink()
            file.write_bytes(text)
    after = project.spawn(*command, "--jobs", "1", "--format", "json", env={"PYTHONPATH": str(libraries)})
    assert after.stdout, after.stderr
    return before, json.loads(after.stdout)


def verdicts(report):
    return {
        tuple(found[key] for key in ("path", "rule", "line", "severity", "message")) for found in report["findings"]
    }


def new_gaps(old, new):
    assert new["status"] != "failed", new["reason"]
    gaps = [gap for gap in new["gaps"] if gap not in old["gaps"]]
    assert len(gaps) <= 1, gaps
    return gaps
