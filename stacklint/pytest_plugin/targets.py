"""`pytest --stacklint`: one test for each target, so that pytest-xdist and CI shards can spread them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import pytest

from stacklint.errors import StacklintError
from stacklint.output.targets import render_target_messages
from stacklint.output.terminal import one_line, safe
from stacklint.output.text import render_finding, summary
from stacklint.pytest_plugin.session import inspector_of
from stacklint.targets.discovery import Target


class TargetTests(pytest.Collector):
    def collect(self) -> Iterator["TargetTest"]:
        try:
            targets = inspector_of(self.config).targets
        except StacklintError as error:
            raise self.CollectError(safe(str(error))) from error
        for target in targets:
            yield TargetTest.from_parent(self, name=one_line(target.label), target=target)


class TargetTest(pytest.Item):
    def __init__(self, *, target: Target, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._target = target
        self.funcargs: dict[str, object] = {}  # Some plugins expect it of every test.
        self.add_marker("stacklint")

    def runtest(self) -> None:
        try:
            report = inspector_of(self.config).check(self._target)
        except StacklintError as error:
            raise pytest.fail.Exception(safe(str(error)), pytrace=False) from None
        if report is None:
            pytest.skip("its agents are inspected through another target")
        if report.exit_code():
            messages = render_target_messages(report.targets, is_verdict=True, strict=report.fail_on_partial)
            parts = (*map(render_finding, report.findings), messages, summary(report))
            pytest.fail(click.unstyle("\n\n".join(filter(None, parts))), pytrace=False)
        for gap in report.targets[0].gaps:
            self.warn(pytest.PytestWarning(safe(f"{self._target.label} was not seen in full: {gap}")))

    def reportinfo(self) -> tuple[Path, int, str]:
        location = self._target.location
        return location if isinstance(location, Path) else self.path, 0, f"stacklint {self.name}"
