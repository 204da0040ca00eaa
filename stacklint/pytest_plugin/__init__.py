"""The pytest plugin. pytest loads it in every run, so the rest of stacklint is imported only when it is asked for."""

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from stacklint.pytest_plugin.stack import AgentStack


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("stacklint").addoption(
        "--stacklint", action="store_true", help="Lint each of the project's agent targets as a test."
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "stacklint: the tests that `--stacklint` makes of the targets")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """Targets belong to the project, not to `testpaths`, so they hang from the session."""
    report = yield
    if isinstance(collector, pytest.Session) and collector.config.getoption("stacklint") and report.passed:
        from stacklint.pytest_plugin.targets import TargetTests

        report.result.append(TargetTests.from_parent(collector, name="stacklint", nodeid="stacklint"))
    return report


@pytest.fixture(scope="session")
def agent_stack(pytestconfig: pytest.Config) -> Callable[..., "AgentStack"]:
    """Build an agent offline and assert on what it really is: `agent_stack("agent.py").tools`."""
    from stacklint.pytest_plugin.session import inspector_of

    return inspector_of(pytestconfig).stack
