"""Models that the source offers as a choice, and that this run did not choose."""

import ast

from stacklint.snapshot import Snapshot, Source
from stacklint.syntax.scopes import ancestors, last_name


def fits_a_model_not_chosen(key: str, snapshot: Snapshot) -> bool:
    """A branch or a table names a model that this key is right for, so another run may use the key."""
    models = [agent.model for agent in snapshot.agents if agent.model]
    chosen = {name for model in models for name in (model.spec, model.identifier, *model.lineage)}
    return any(
        (name := _model_for(key, node)) and name not in chosen and _is_a_choice(source, node)
        for source in snapshot.sources.values()
        for node in source.nodes
    )


def _model_for(key: str, node: ast.AST) -> str | None:
    """The spec or the class of a model that is looked up under the key."""
    vendor = key.partition(":")[0].partition("_")[0]
    match node:
        case ast.Constant(value=str() as spec) if ":" in spec and key in (spec, spec.partition(":")[0]):
            return spec
        case ast.Call() if "Chat" in (name := last_name(node)) and vendor in name.lower():
            return name
    return None


def _is_a_choice(source: Source, node: ast.AST) -> bool:
    parent = source.parents[node]
    if isinstance(parent, ast.Dict):
        return node in parent.values
    if last_name(parent).startswith("register"):
        return False
    for above in ancestors(source, node):
        if isinstance(above, ast.FunctionDef | ast.AsyncFunctionDef):
            # After an early `return`, the rest of a function is a branch too.
            return sum(isinstance(inner, ast.Return) for inner in ast.walk(above)) > 1
        if isinstance(above, ast.If | ast.IfExp | ast.Match | ast.BoolOp | ast.Try):
            return True
    return False
