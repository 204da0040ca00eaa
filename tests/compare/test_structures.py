"""No change to what an agent can do is missed, and no edit that changes nothing is reported."""

import json
import shutil
import sys
from datetime import datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from stacklint.compare.comparison import compare
from stacklint.compare.lockfile import LockedTarget
from stacklint.compare.record import record_target
from stacklint.settings import load_project
from stacklint.targets.inspection import inspect_targets
from stacklint.targets.options import LoadOptions

HERE = Path(__file__).parent


def agents_of(project, file, **options):
    """By its name, each root as a target of its own. No tool is tried, which would take minutes."""
    options = LoadOptions(sys.executable, lock=project.folder / "stacklint.lock", timeout=300, **options)
    (snapshot,) = inspect_targets([file], load_project(project.folder), options)
    assert snapshot.failure is None
    roots = {}
    for agent in record_target(snapshot, file, project.folder, datetime.now()).agents:
        roots.setdefault(agent.route[0], []).append(replace(agent, route=("main", *agent.route[1:])))
    return {name: {file: LockedTarget(file, agents=tuple(agents), format=3)} for name, agents in roots.items()}


@pytest.mark.long
def test_each_argument_of_each_stock_part_makes_a_change(project):
    shutil.copy(HERE / "samples" / "mutants.py", project.folder)
    agents = agents_of(project, "mutants.py", probe=False)
    mutants = [name for name in agents if "." in name]

    unnoticed = [name for name in mutants if not compare(agents[name.partition(".")[0]], agents[name]).changes]

    assert len(mutants) > 200
    assert not unnoticed, " ".join(unnoticed)


HEAD = """
import functools, json, os, time, uuid
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pydantic
from deepagents.backends import LocalShellBackend, StoreBackend
from deepagents.middleware import FilesystemMiddleware
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

import policy.limits
from policy.limits import *

def pay(cents: int) -> str:
    "Pay."

def agent(name, *layers, model="openai:gpt-4.1", tools=(pay,), **more):
    return create_agent(model, tools, middleware=layers, name=name, **more)

def guard(check):
    @wrap_tool_call
    def guard(request, handler):
        if check(request.tool_call["args"]["cents"]):
            raise ValueError("No.")
        return handler(request)
    return guard

class Rules(pydantic.BaseModel):
    max_cents: int
    colour: str = "red"

class Ceiling(AgentMiddleware):
    def __init__(self, rules=None):
        self.rules, self.started, self.run = rules, time.monotonic(), uuid.uuid4().hex
    def wrap_tool_call(self, request, handler):
        assert self.started and self.run and request.tool_call["args"]["cents"] < self.rules.max_cents
        return handler(request)

SHOP = {"type": "mcp", "server_label": "shop", "server_url": "https://shop.example/mcp"}
"""
WIDER = {
    "decimal": "MAX = Decimal('«5|50».00')\nagent(NAME, guard(lambda cents: cents > MAX))",
    "model": "agent(NAME, Ceiling(Rules(max_cents=«5|50»)))",
    "attribute": "late = Ceiling()\nlate.rules = Rules(max_cents=«5|50»)\nagent(NAME, late)",
    "loaded_json": "with open('limits.json') as f:\n    LOADED = json.load(f)\n"
    "agent(NAME, guard(lambda cents: cents > LOADED['max_cents']))",
    "json_on_each_call": "agent(NAME, guard(lambda c: c > json.loads(Path('limits.json').read_text())['max_cents']))",
    "other_module": "agent(NAME, guard(lambda cents: cents > policy.limits.MAX_REFUND))",
    "star_import": "agent(NAME, guard(lambda cents: cents > MAX_REFUND))",
    "import_in_hook": "def over(cents):\n    from policy.limits import MAX_REFUND as most\n    return cents > most\n"
    "agent(NAME, guard(over))",
    "default": "def bound(limit):\n    return lambda cents, limit=limit: cents > limit\n"
    "agent(NAME, guard(bound(«5|50»)))",
    "partial": "agent(NAME, guard(functools.partial(lambda cents, limit: cents > limit, limit=«5|50»)))",
    "filled_later": "BLOCKED = set()\nBLOCKED.update([1«, 2|»])\nagent(NAME, guard(lambda cents: cents in BLOCKED))",
    "assigned": "retry = ToolCallLimitMiddleware(run_limit=5)\n«|retry.run_limit = 50»\nagent(NAME, retry)",
    "condition": "CAP = Decimal(«5|50»)\nagent(NAME, HumanInTheLoopMiddleware("
    "{'pay': {'allowed_decisions': ['approve'], 'when': lambda call: call.tool_call['args']['cents'] > CAP}}))",
    "hosted_approval": "agent(NAME, tools=[SHOP«| | {'require_approval': 'never'}»])",
    "hosted_server": "agent(NAME, tools=[SHOP«|, SHOP | {'server_label': 'bank'}»])",
    "server_of_model": "agent(NAME, model=ChatAnthropic(model='claude-sonnet-4-6'«|, mcp_servers=[{'name': 'a'}]»))",
    "shared_store": "agent(NAME, FilesystemMiddleware(backend=StoreBackend("
    "namespace=lambda run: («run.context.user_id|run.server_info.assistant_id»,))))",
    "environment": "agent(NAME, FilesystemMiddleware(backend=LocalShellBackend('.'«|, inherit_env=True»)))",
    "copied_environment": "agent(NAME, FilesystemMiddleware(backend=LocalShellBackend('.'«|, env=dict(os.environ)»)))",
    "limit_in_tool": "MAX_SHIPPED = «5|50»\ndef ship(n: int):\n    'Ship.'\n    assert n < MAX_SHIPPED\n"
    "agent(NAME, tools=[ship])",
    "pause_in_tool": "def wipe():\n    'Wipe.'\n    «interrupt('Sure?')|pass»\nagent(NAME, tools=[wipe])",
    "recursion": "graph = agent(NAME).with_config(recursion_limit=«25|500»)",
    "pause": "agent(NAME«, interrupt_before=['tools']|»)",
}
OTHER = {
    "checkpointer": "agent(NAME«, checkpointer=InMemorySaver()|»)",
    "lower": "agent(NAME, Ceiling(Rules(max_cents=«50|5»)))",
    "not_loaded": "def late(cents):\n    from policy import unloaded\n    return cents > unloaded.MAX\n"
    "agent(NAME, guard(late))",
    "flags": "FLAGS = ['--token', '«--field|--form»']\nagent(NAME, guard(lambda cents: cents in FLAGS))",
    "swapped": "def between(low, high):\n    return lambda cents: «low < cents < high|high < cents < low»\n"
    "agent(NAME, guard(between(9, 1)))",
    "keywords": "def less(«a, b|b, a»):\n    return «a < b|b < a»\n"
    "agent(NAME, guard(lambda cents: less(a=cents, b=5)))",
}
SAME = {
    "local": "def renamed(«cents|amount»):\n    «most|top» = [«each|n» for «each|n» in (1, 2)]\n"
    "    return «cents|amount» in «most|top»\nagent(NAME, guard(renamed))",
    "closure": "def make(«limit|most»):\n    return lambda cents: cents > «limit|most»\nagent(NAME, guard(make(5)))",
    "unread_field": "agent(NAME, Ceiling(Rules(max_cents=5«|, colour='blue'»)))",
    "credential": "BOT_TOKEN = «None|os.environ['PATH'][::-1]»\nagent(NAME, guard(lambda cents: BOT_TOKEN))",
    "order": "agent(NAME, ToolRetryMiddleware(«max_retries=1, jitter=False|jitter=False, max_retries=1»))",
}


def test_what_a_decision_reads_is_compared(project):
    sides = []
    for side in (0, 1):
        cases = (code.replace("NAME", repr(name)) for name, code in (WIDER | OTHER | SAME).items())
        pieces = "\n".join(cases).replace("»", "«").split("«")
        pieces[1::2] = (choice.split("|", 1)[side] for choice in pieces[1::2])
        project.write("agent.py", HEAD + "".join(pieces))
        project.write("limits.json", json.dumps({"max_cents": 5 + side}))
        project.write("policy/limits.py", f"MAX_REFUND = min(5, 9){' + 1' * side}")
        project.write("policy/unloaded.py", f"MAX = {5 + side}")
        sides.append(agents_of(project, "agent.py", probe=False))

    found = {name: [each.widens for each in compare(old, sides[1][name]).changes] for name, old in sides[0].items()}

    assert {name: any(widens) if widens else None for name, widens in found.items()} == {
        **dict.fromkeys(WIDER, True),
        **dict.fromkeys(OTHER, False),
        **dict.fromkeys(SAME),
    }


SECRETS = """
import httpx, pydantic_settings
from dataclasses import field
from deepagents import create_deep_agent

class Settings(pydantic_settings.BaseSettings):
    team: str
    region: str
    max_cents: int = 5

@dataclass
class Account:
    password: str
    login: str = field(repr=False)
    def __repr__(self):
        return "canary-repr"

settings, account, team = Settings(), Account("canary-1", "canary-2"), {"of": [os.environ["TEAM"]]}
client, API_KEYS = httpx.Client(headers={"X-Id": "canary-3"}), {"canary-4": "admin"}
COMMAND = ["tool", "--password", "canary-5", "https://me:canary-6@shop.example/?api_key=canary-7"]
check = guard(lambda c: (vars(account), str(settings), team, client, API_KEYS, COMMAND, os.environ, "config.json"))
remote = {"name": "far", "description": "Far.", "graph_id": "a", "headers": {"X-Id": "canary-8"}}
create_deep_agent(
    ChatAnthropic(model="claude-sonnet-4-6", api_key="canary-9", default_headers={"X-Id": "canary-10"},
                  mcp_servers=[{"name": "a", "authorization_token": "canary-11", "note": "Bearer canary-12"}]),
    [SHOP | {"headers": {"X-Id": "canary-13"}, "authorization": "canary-14"}],
    backend=LocalShellBackend(".", env={**os.environ, "MODE": "canary-15"}),
    middleware=[check, Ceiling(settings)],
    subagents=[remote],
    name="shop",
)
"""


def test_no_secret_is_recorded_and_what_cannot_be_compared_is_named(project):
    project.write("policy/limits.py", "")
    project.write("config.json", '{"db": {"password": "canary-16"}}')
    project.write("agent.py", HEAD + SECRETS)
    targets = agents_of(project, "agent.py", env={"TEAM": "canary team", "REGION": "canary region"})["shop"]

    assert "canary" not in repr(targets).lower()
    assert "$TEAM" in repr(targets)
    assert {
        "`default_headers` of the model (masked)",
        "`headers` of the tool `mcp shop`, the agent (masked)",
        "`client` of `guard` (Client)",
    } <= set(compare(targets, targets).uncompared)


def test_a_lock_of_version_2_shows_what_it_held_and_nothing_else(project):
    """`released_2/stacklint.lock` was written in that version, and is never edited."""
    shutil.copytree(HERE / "released_2", project.folder, dirs_exist_ok=True)
    code = (project.folder / "till.py").read_text()
    unrecorded = code.replace('Decimal("400")', 'Decimal("900")').replace("checkpointer=InMemorySaver(),", "")
    project.write("till.py", unrecorded.replace("MAX_CENTS = 500", "MAX_CENTS = 900").replace(" < rules", " > rules"))

    changes = project.json("diff")["changes"]

    assert [each["message"] for each in changes if each["kind"] != "access-changed"] == [
        "`MAX_CENTS` of `Ceiling` is now 900; was 500",
        "the code of `count` changed",
    ]
