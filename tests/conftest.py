import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest
from click.testing import CliRunner
from hypothesis import settings
from support.provider import Provider

from stacklint.cli import check
from stacklint.cli import stacklint as command_group
from stacklint.targets import inspection
from stacklint.targets.workers import Workers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _plain_environment():
    """Neither the developer's keys nor their active environment may reach a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                ("ANTHROPIC_", "OPENAI_", "GOOGLE_API", "GEMINI_", "DEEPSEEK_", "LANGSMITH_", "VIRTUAL_ENV")
            ):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def warm_workers(_plain_environment):
    with Workers(stay_warm=True) as workers:
        list(workers.run(sys.executable, []))
        yield workers


class Project:
    """An empty folder, which is the working folder too."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return file

    def run(self, *arguments):
        """The command, in this process and on warm workers. Gives `exit_code`, `stdout` and `stderr`."""
        return CliRunner().invoke(command_group, [str(each) for each in arguments], catch_exceptions=False)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--format", "json").stdout)

    def spawn(self, *arguments, env=None):
        """The command in a process of its own. It costs seconds, so it is for what `run` cannot show."""
        command = [sys.executable, "-m", "stacklint", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=300)


@pytest.fixture
def project(tmp_path, monkeypatch, warm_workers):
    monkeypatch.chdir(tmp_path)
    for module in (inspection, check):
        monkeypatch.setattr(module, "Workers", lambda **_: contextlib.nullcontext(warm_workers))
    return Project(tmp_path)


@pytest.fixture(scope="session")
def _loopback_provider():
    server = Provider()
    yield server
    server.close()


@pytest.fixture
def provider(_loopback_provider, monkeypatch):
    """The providers' real clients in this process talk to this loopback server."""
    _loopback_provider.script.clear()
    _loopback_provider.requests.clear()
    for name, value in _loopback_provider.environment.items():
        monkeypatch.setenv(name, value)
    return _loopback_provider


@pytest.fixture
def fresh_profiles():
    """Undoes what a test registers in this process."""
    from deepagents.profiles.harness import harness_profiles
    from deepagents.profiles.provider import provider_profiles

    harness_profiles._ensure_harness_profiles_loaded()
    saved = [(each, dict(each)) for each in (harness_profiles._HARNESS_PROFILES, provider_profiles._PROVIDER_PROFILES)]
    yield
    for registry, entries in saved:
        registry.clear()
        registry.update(entries)
