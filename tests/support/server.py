"""The LangGraph server's own loader, in an environment of its own, since it has many dependencies."""

import json
import os
import subprocess

import pytest

SERVER_PYTHON = os.environ.get("STACKLINT_TEST_SERVER_PYTHON")
needs_server = pytest.mark.skipif(
    not SERVER_PYTHON, reason="needs STACKLINT_TEST_SERVER_PYTHON naming a Python with langgraph-cli[inmem]"
)

_LOAD = """
import asyncio, json, os, sys
from langgraph.store.memory import InMemoryStore
from langgraph_api import graph

async def load(name, entry):
    os.environ["LANGSERVE_GRAPHS"] = json.dumps({name: entry})
    graph.register_graph = register
    try:
        await graph.collect_graphs_from_env(register=True)
        async with graph.get_graph(name, {}, store=InMemoryStore(), access_context="threads.create_run"):
            return None
    except Exception as error:
        return str(error.__cause__ or error)

async def register(name, value, *_, **__):
    graph.GRAPHS[name] = value

config = json.load(open("langgraph.json"))
sys.path += [os.path.abspath(each) for each in (".", *config["dependencies"])]
json.dump({name: asyncio.run(load(name, entry)) for name, entry in config["graphs"].items()}, open("errors.json", "w"))
"""
_AS_IN_DEVELOPMENT = {
    "LANGSMITH_LANGGRAPH_API_VARIANT": "local_dev",
    "LANGGRAPH_RUNTIME_EDITION": "inmem",
    "DATABASE_URI": ":memory:",
    "REDIS_URI": "fake",
    "OPENAI_API_KEY": "none",
    "ANTHROPIC_API_KEY": "none",
}


def load_errors(folder):
    """For each graph of the folder's `langgraph.json`: what `langgraph dev` raises, or None. No server is started."""
    subprocess.run([SERVER_PYTHON, "-c", _LOAD], cwd=folder, env=os.environ | _AS_IN_DEVELOPMENT, check=True)
    return json.loads((folder / "errors.json").read_text())
