"""A file that cannot be imported still gets the rules that need only its syntax."""

import importlib
import inspect
import pkgutil
from pathlib import Path

import pytest
from langchain.agents.middleware import AgentMiddleware

from stacklint import Snapshot, View
from stacklint.job import Job
from stacklint.kit import guess_hook
from stacklint.lint.engine import lint
from stacklint.lint.rulebook.registry import built_in_rules
from stacklint.snapshot import Problem
from stacklint.syntax.middleware import LIBRARY_METHODS
from stacklint.targets.unrun import with_unrun_code

FIXTURES = Path(__file__).parents[2] / "fixtures"
PRELUDE = "import vendor\nfrom langchain.agents import middleware as mw\n"


def from_source(file):
    failed = Snapshot(file.name, failure=Problem("it cannot be imported"))
    job = Job(file.name, str(file.parent), str(file), paths=[str(file.parent)])
    report = lint([with_unrun_code(failed, job)], RULES)
    assert not report.targets[0].gaps
    return report.findings


RULES = [rule for rule in built_in_rules() if rule.needs is View.SOURCE or rule.name == "nonexistent-api"]


def test_a_failed_target_keeps_its_status_and_gets_findings_in_the_modules_it_imports(project):
    project.write(
        "app/layers.py",
        """
        from langchain.agents.middleware import AgentMiddleware, wrap_tool_call

        class Base(AgentMiddleware):
            def before_call(self): ...

        class Audit(Base):
            def after_modle(self, state, runtime): ...
            def before_model(self, state, rt):
                self.before_call()

        @wrap_tool_call
        def retry(request, handler):
            handler(request)
        """,
    )
    project.write("app/__init__.py", "from .layers import Audit as Auditor, retry")
    project.write(
        "agent.py",
        """
        import not_installed
        from langchain.agents import create_agent
        from langchain.agents.middleware import RateLimiterMiddleware, types
        import app

        agent = create_agent("anthropic:claude-haiku-4-5", middleware=[app.Auditor(), app.retry])
        """,
    )

    result = project.run("check", "agent.py", "--fix")
    report = project.json("check", "agent.py")

    assert result.exit_code == 2
    assert [(each["status"], each["agents"], each["skipped_rules"]) for each in report["targets"]] == [
        ("failed", [], [])
    ]
    assert [(each["rule"], each["path"], each["line"]) for each in report["findings"]] == [
        ("nonexistent-api", "agent.py", 3),
        ("hook-unknown", "app/layers.py", 7),
        ("hook-bad-signature", "app/layers.py", 8),
        ("hook-returns-nothing", "app/layers.py", 13),
    ]


@pytest.mark.parametrize(
    ("head", "member", "is_found"),
    [
        ("class M(mw.AgentMiddleware):", "def before_tool(self): ...", True),
        ("class M(mw.AgentMiddleware[State]):", "def before_model(self): ...", True),
        ("class M(mw.SummarizationMiddleware):", "def before_tool(self): ...", True),
        ("class M(vendor.AgentMiddleware):", "def before_tool(self): ...", False),
        ("class M(vendor.Mixin, mw.AgentMiddleware):", "def before_tool(self): ...", False),
        ("class M(mw.AgentMiddleware, metaclass=vendor.Meta):", "def before_tool(self): ...", False),
        ("@vendor.adapt\nclass M(mw.AgentMiddleware):", "def before_tool(self): ...", False),
        ("class M(mw.AgentMiddleware):", "@vendor.on\n    def before_tool(self): ...", False),
        ("class M(mw.AgentMiddleware):", "@vendor.adapt\n    def before_model(self): return 'text'", False),
        ("class M(mw.ToolCallLimitMiddleware):", "async def aafter_model(s, state): return {'jump_to': 'end'}", False),
        ("class M(mw.AgentMiddleware):", "def before_model(self, state, config): ...", False),
    ],
)
def test_an_unknown_base_or_decorator_silences_it(project, head, member, is_found):
    assert bool(from_source(project.write("agent.py", f"{PRELUDE}{head}\n    {member}\nM()"))) == is_found


def test_source_alone_raises_no_alarm_on_any_good_fixture():
    good = [file for rule in RULES for file in FIXTURES.glob(f"{rule.name}/good*.py")]

    assert len(good) > len(RULES)
    assert [
        (each.rule, str(each.span)) for file in good for each in from_source(file) if each.rule == file.parent.name
    ] == []


def test_the_libraries_own_methods_are_not_taken_for_misnamed_hooks():
    packages = [importlib.import_module(name) for name in ("langchain.agents.middleware", "deepagents.middleware")]
    modules = [
        importlib.import_module(f"{package.__name__}.{each.name}")
        for package in packages
        for each in pkgutil.iter_modules(package.__path__)
    ]
    classes = [each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)]
    names = {name for each in classes if AgentMiddleware in each.__mro__ for name in dir(each)}

    assert set(filter(guess_hook, names)) == LIBRARY_METHODS
