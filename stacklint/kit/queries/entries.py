"""What the rules about `skills=` and `memory=` share."""

import ast

from stacklint.kit.declaring import Finding, Severity
from stacklint.kit.fix import Fix
from stacklint.snapshot import Snapshot
from stacklint.snapshot.context import BareString, Entry


def bare_string_finding(argument: str, bare: BareString, effect: str) -> Finding:
    # Several paths in one string would need splitting, and only the user knows at what.
    is_one_path = not any(separator in bare.text for separator in ",;: \n")
    return Finding(
        f"{argument} is given as the string {bare.text!r}, so each of its characters is taken for a path",
        at=bare.place.labelled("a list of paths belongs here"),
        notes=[effect],
        help=f"pass a list: `[{bare.text!r}]`" if is_one_path else "pass a list, with one item for each path",
        subject=bare.text,
        fix=Fix("wrap the path in a list", safe=is_one_path).to_list(bare.place),
    )


def host_path_finding(kind: str, entry: Entry) -> Finding:
    """For an entry that exists on the host, while its backend is the thread's state."""
    return Finding(
        f"the {kind} `{entry.path}` is on disk, but the agent looks for it in the thread's state",
        at=entry.place.labelled("nothing loads from here"),
        related=[entry.backend.place.labelled("its backend never reads the disk")],
        notes=["a `StateBackend`, which is the default, holds only the `files` that a run is given or writes"],
        help="pass `backend=FilesystemBackend(root_dir=..., virtual_mode=True)`, and give the path from that root",
        severity=Severity.WARNING,
        subject=entry.path,
    )


def path_advice(entry: Entry) -> str | None:
    """How to reach what the host has."""
    if entry.suggestion:
        return f"use `{entry.suggestion}`"
    if entry.on_host:
        return f"{entry.on_host} is outside the backend; change `root_dir`, or add a `CompositeBackend` route to it"
    return None


def seeds_state(snapshot: Snapshot) -> bool:
    """Whether the project puts `files` into an agent's state, in its input or from a hook."""
    return any(_sets_files(node) for source in snapshot.sources.values() for node in source.nodes)


def _sets_files(node: ast.AST) -> bool:
    match node:
        case ast.Dict(keys=keys):
            return any(isinstance(key, ast.Constant) and key.value == "files" for key in keys)
        case ast.Subscript(slice=ast.Constant(value="files"), ctx=ast.Store()):
            return True
        case ast.Call(func=ast.Attribute(attr="upload_files" | "aupload_files")):
            return True
        case ast.Call(func=function, keywords=keywords):
            names = {keyword.arg for keyword in keywords}
            return "files" in names and ("messages" in names or getattr(function, "id", "") == "dict")
    return False
