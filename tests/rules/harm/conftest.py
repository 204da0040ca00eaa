"""Harm tests run a bad fixture for real and assert the misbehaviour itself, without stacklint.

When one fails on a new release, upstream has fixed that pitfall. Each is named `test_<rule_name>...`.
"""

import asyncio
import runpy
import sys
from types import SimpleNamespace

import pytest
from support.cases import copy_case


class Harm:
    def __init__(self, provider, folder, monkeypatch):
        self._provider, self._folder, self._monkeypatch = provider, folder, monkeypatch
        self.requests = provider.requests
        self.config = {"configurable": {"thread_id": "harm"}, "recursion_limit": 60}

    def load(self, case):
        """Run a scratch copy of `RULE/FILE.py`, and return its globals."""
        file, _ = copy_case(case, self._folder)
        self._monkeypatch.chdir(file.parent)
        self._monkeypatch.syspath_prepend(file.parent)
        return SimpleNamespace(**runpy.run_path(str(file)), folder=file.parent)

    def run(self, agent, *replies, say="hi", use_async=False, **options):
        """One turn. `say` is the user's text or a whole input; the model gives `replies`, and then "ok"."""
        self._provider.script[:] = replies
        state = {"messages": [("user", say)]} if isinstance(say, str) else say
        if use_async:
            return asyncio.run(agent.ainvoke(state, self.config, **options))
        return agent.invoke(state, self.config, **options)

    def first_request(self, agent, **options):
        self.requests.clear()
        self.run(agent, **options)
        return self.requests[0]


@pytest.fixture
def harm(provider, fresh_profiles, tmp_path, monkeypatch):
    yield Harm(provider, tmp_path, monkeypatch)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
