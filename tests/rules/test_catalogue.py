"""What every built-in rule must come with."""

import re

import pytest
from support.cases import FIXTURES, REPOSITORY

from stacklint.lint.rulebook.catalogue import built_in_entries
from stacklint.lint.rulebook.registry import built_in_rules
from stacklint.output.rule_pages import render_pages

RULES = built_in_rules()
NEED_SETTINGS = {"policy-unknown-tool", "policy-violated", "token-budget-exceeded", "unused-ignore"}
NEED_SETTINGS |= {"cached-share-too-low"}
"""These find no fault in an agent as such, and are tested through the command."""
HARM_TESTS = "".join(file.read_text() for file in (REPOSITORY / "tests/rules/harm").glob("test_*.py"))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_has_a_page_fixtures_and_a_harm_test(rule):
    assert re.findall(r"^## (.+)", rule.page, re.MULTILINE)[:3] == ["Why it matters", "Example", "Use instead"]
    assert set(rule.supersedes) <= {other.name for other in RULES}
    if rule.name not in NEED_SETTINGS:
        assert all(len(list((FIXTURES / rule.name).glob(f"{kind}_*.py"))) >= 2 for kind in ("bad", "good"))
        assert f"def test_{rule.name.replace('-', '_')}_" in HARM_TESTS


def test_every_folder_of_fixtures_belongs_to_a_rule():
    assert {folder.name for folder in FIXTURES.iterdir() if folder.is_dir()} <= {rule.name for rule in RULES}


def test_the_pages_in_the_docs_are_current():
    """To update them: python -m stacklint.output.rule_pages docs/rules"""
    written = {page.name: page.read_text(encoding="utf-8") for page in (REPOSITORY / "docs/rules").iterdir()}

    assert written == render_pages()


def test_reading_the_rules_files_gives_what_importing_them_does():
    assert list(built_in_entries()) == [(rule.name, rule.family, rule.severity, rule.page) for rule in RULES]
