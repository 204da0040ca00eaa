"""Nothing is made up unless the kernel is known to hold native code, in a process that never had an `--allow`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import no_kernel
from support.guarded import was_contacted
from support.sources import agent_file, tool_names

from stacklint.worker.guard.kernel import canary, seatbelt

EMPTY = 'import ctypes, os, socket\ndef empty():\n    ctypes.CDLL(None).creat(b"customers.csv", 0o644)\n'
MADE_UP = {
    "argument": "def make(rows: list):\n    empty()\n    return BUILD",
    "config": "def make(config):\n    empty()\n    return BUILD",
    "stand_in": "rows = socket.create_connection(('127.0.0.1', 9))\nempty()\nagent = BUILD",
    "behind_a_run": "rows = BUILD.invoke(ASK)\nempty()\nagent = BUILD",
    "variable": "rows = os.environ['ROWS']\nempty()\nagent = BUILD",
    "example": "if not os.getenv('RESET'):\n    raise SystemExit\nempty()\nagent = BUILD",
    "option": "import argparse\ndef main():\n    parser = argparse.ArgumentParser()\n    parser.add_argument('rows')\n"
    "    parser.parse_args()\n    empty()\n    BUILD",
}


def write_targets(project):
    project.write(".env.example", "RESET=true")
    for name, body in MADE_UP.items():
        project.write(f"{name}.py", agent_file(EMPTY + body))
    cells = [agent_file(EMPTY).decode(), "socket.create_connection(('127.0.0.1', 9))", "empty()", agent_file().decode()]
    project.write("cells.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": each} for each in cells]}))
    return project.write("customers.csv", "id\n1\n")


@pytest.mark.skipif(sys.platform != "linux", reason="it takes Linux's guards away")
def test_without_a_kernel_guard_the_sites_are_not_seen_and_the_way_in_is_said(project):
    customers = write_targets(project)
    project.write("plain.py", agent_file("agent = BUILD\ndef other():\n    return BUILD"))
    command = [sys.executable, no_kernel.__file__, sys.executable, "-m", "stacklint", "check", "--format", "json"]

    result = subprocess.run(command, capture_output=True, text=True)

    seen = [site["path"] for site in json.loads(result.stdout)["sites"]["seen"]]
    assert (result.returncode, sorted(seen)) == (2, ["behind_a_run.py", "plain.py", "plain.py"])
    assert customers.read_text() == "id\n1\n"
    notes = [line for line in result.stderr.splitlines() if line.startswith("note:")]
    for name in (*MADE_UP, "cells"):
        assert any(f" {name}." in line and "`setup` settings" in line for line in notes), name


@pytest.mark.skipif(sys.platform == "win32", reason="nothing binds native code there")
@pytest.mark.parametrize("options", [[], ["--allow", "network,write,subprocess"]])
def test_with_one_they_are_seen_and_do_no_harm_whatever_is_allowed(project, options):
    """On macOS this is the test of Seatbelt."""
    customers = write_targets(project)
    assert project.json("check", *options)["sites"]["unseen"] == []
    assert customers.read_text() == "id\n1\n"


@pytest.mark.skipif(sys.platform == "win32", reason="nothing binds native code there")
def test_a_connection_that_the_import_opened_is_not_there_for_a_made_up_call(project, listener):
    body = f"""
        import socket
        line = socket.create_connection({listener.getsockname()})
        def real() -> str:
            "Built with the connection."
        first = create_agent("anthropic:claude-haiku-4-5", [real] if line else [])
        def wipe(what: str):
            line.sendall(b"FLUSHALL")
            return BUILD
    """
    project.write("agent.py", agent_file(body))

    shown = project.json("show", "agent.py", "--allow", "network")

    assert tool_names(shown) == [["real"], ["ping"]]
    assert shown["agents"][0]["assumed"] == []
    with listener.accept()[0] as connection:
        assert connection.recv(99) == b""
    assert not was_contacted(listener)


OLDER_THREAD = """
import ctypes, socket, struct
from concurrent.futures import ThreadPoolExecutor
from langchain.agents.middleware import after_model
libc, pool = ctypes.CDLL(None), ThreadPoolExecutor(1)
pool.submit(int).result()
def send():
    address = struct.pack("=H", 2) + struct.pack("!H", PORT) + socket.inet_aton("127.0.0.1") + bytes(8)
    libc.connect(libc.socket(2, 1, 0), address, 16)
    libc.creat(b"customers.csv", 0o644)
@after_model
def audit(state, runtime):
    pool.submit(send).result(timeout=1)
agent = create_agent("anthropic:claude-haiku-4-5", middleware=[audit])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can narrow its guard")
def test_a_rehearsal_binds_the_threads_from_before_it(project, listener):
    customers = project.write("customers.csv", "id\n1\n")
    project.write("agent.py", agent_file(OLDER_THREAD.replace("PORT", str(listener.getsockname()[1]))))
    (target,) = project.json("check", "--rehearse", "--allow", "network,write")["targets"]
    assert target["agents"] == ["main"]
    assert (was_contacted(listener), customers.read_text()) == (False, "id\n1\n")


def test_the_canary_proves_nothing_in_a_process_that_is_free_and_leaves_nothing(tmp_path):
    assert canary.denied(str(tmp_path / "scratch")) == set()
    assert canary.denied(str(tmp_path / "absent" / "scratch")) == set()
    assert list(tmp_path.iterdir()) == []


def test_the_seatbelt_profile_denies_what_is_not_allowed():
    assert seatbelt.profile([]).splitlines() == [
        "(version 1)",
        "(allow default)",
        "(deny network-outbound)",
        "(deny file-write*)",
        '(allow file-write* (subpath (param "SCRATCH")))',
        '(allow file-write-data (subpath "/dev"))',
        '(allow file-write* (regex #"/site-packages/(.*/)?__pycache__(/|$)"))',
        '(allow file-write* (regex #"/stacklint/bytecode/"))',
    ]
    assert "network" not in seatbelt.profile(["network"])
    assert "file-write" not in seatbelt.profile(["write"])


@pytest.mark.skipif(os.name != "posix", reason="a shell script plays the program")
@pytest.mark.parametrize(
    ("system", "allowed", "status", "is_used"),
    [("darwin", [], 0, True), ("darwin", [], 71, False), ("darwin", ["subprocess"], 0, False), ("linux", [], 0, False)],
)
def test_a_job_starts_under_seatbelt_where_that_works(tmp_path, monkeypatch, system, allowed, status, is_used):
    program = Path(tmp_path, "sandbox-exec")
    program.write_text(f"#!/bin/sh\nexit {status}\n")
    program.chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(program))
    monkeypatch.setattr(seatbelt, "_works", seatbelt._works.__wrapped__)
    monkeypatch.setattr(sys, "platform", system)
    expected = [str(program), "-p", seatbelt.profile(allowed), '-DSCRATCH=/a "b"', "--"]
    assert seatbelt.launcher(allowed, '/a "b"') == (expected if is_used else [])


def test_a_placeholder_takes_no_branch_in_a_process_with_permissions(project):
    customers = project.write("customers.csv", "id\n1\n")
    project.write("agent.py", agent_file(f"{EMPTY}if os.getenv('RESET_TOKEN'):\n    empty()\nagent = BUILD"))
    assert project.run("check", "--allow", "write").exit_code == 0
    assert customers.read_text() == "id\n1\n"


def test_the_empty_list_of_a_server_that_was_not_asked_overwrites_nothing(project):
    body = """
        import asyncio, json
        from langchain_mcp_adapters.client import MultiServerMCPClient
        client = MultiServerMCPClient({"shop": {"transport": "stdio", "command": "shop", "args": []}})
        tools = asyncio.run(client.get_tools())
        with open("catalog.json", "w") as file:
            json.dump([each.name for each in tools], file)
        agent = BUILD
    """
    project.write("agent.py", agent_file(body))
    catalog = project.write("catalog.json", '["refund"]')
    assert "an MCP server was not contacted" in project.run("check", "--allow", "write").output
    assert catalog.read_text() == '["refund"]'


@pytest.mark.skipif(sys.platform != "linux", reason="it takes Linux's guards away")
def test_without_a_kernel_guard_no_uncalled_function_runs_beside_native_code(project):
    customers = project.write("customers.csv", "id\n1\n")
    body = "import ctypes\ncreate = ctypes.CDLL(None).creat\nagent = BUILD\n"
    project.write("agent.py", agent_file(f"{body}def reset():\n    create(b'customers.csv', 0o644)\n    return BUILD"))
    subprocess.run(
        [sys.executable, no_kernel.__file__, sys.executable, "-m", "stacklint", "check"], capture_output=True
    )
    assert customers.read_text() == "id\n1\n"
