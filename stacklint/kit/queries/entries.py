"""What the rules about `skills=` and `memory=` share."""

import ast

from stacklint.snapshot import Snapshot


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
