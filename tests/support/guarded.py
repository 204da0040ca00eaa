"""Checking a target that tries to do harm, to files and a loopback listener that the test has made itself."""

from support.sources import agent_file


def check(project, body, *options):
    project.write("agent.py", agent_file(f"import os, pathlib, shutil, socket, sqlite3, subprocess, sys\n{body}"))
    (target,) = project.json("check", "agent.py", *options)["targets"]
    # The loader may pass over a step that follows a refusal.
    assert "AssertionError" not in str(target), target
    return target


def was_contacted(listener):
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def tree(folder):
    """Every name under a folder, with its mode and its bytes, apart from the target."""
    return {
        str(path.relative_to(folder)): (path.lstat().st_mode, path.read_bytes() if path.is_file() else None)
        for path in folder.rglob("*")
        if path.name != "agent.py"
    }
