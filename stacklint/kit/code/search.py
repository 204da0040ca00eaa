"""Finding the user's code."""

import ast
from collections.abc import Iterator

from stacklint.snapshot import Agent, Function, Middleware, Place, Snapshot
from stacklint.snapshot.hooks import Method
from stacklint.syntax.values import Body, Codebase, Value


def project_of(snapshot: Snapshot, methods: tuple[Method, ...] = ()) -> Codebase:
    """The codebase is kept with the snapshot, so what one rule has traced serves all the others."""
    projects: dict[tuple[Method, ...], Codebase] = vars(snapshot).setdefault("_projects", {})
    return projects.setdefault(methods, Codebase(snapshot.sources, methods))


def code_of(owner: Place | Middleware | None, snapshot: Snapshot) -> list[Body]:
    """The function at a `definition`, or each method of the class there. For a middleware, inherited methods too."""
    if isinstance(owner, Middleware):
        project = project_of(snapshot, owner.members.methods)
        return [body for method in owner.members.methods if (body := project.body_of(method.function))]
    if owner is None:
        return []
    project, name = project_of(snapshot), owner.qualname.rpartition(".")[2]
    if function := project.body_of(Function(name, owner, is_async=False)):
        return [function, *_called_siblings(function)]
    return project.methods_of(owner)


def call_of(agent: Agent, snapshot: Snapshot) -> Value | None:
    """The call that built an agent, with the arguments that its callers gave. For a spec, the call around it."""
    return project_of(snapshot).value_at(agent.place.sites)


def module_of(path: str, snapshot: Snapshot) -> Body | None:
    """The top level of one of the user's files."""
    source = snapshot.sources.get(path)
    return project_of(snapshot).body(source, source.tree) if source and source.tree else None


def occurrences(snapshot: Snapshot, *names: str) -> Iterator[Value]:
    """Each node of the project that spells one of the names: a variable, attribute, keyword, definition or string."""
    project = project_of(snapshot)
    return (value for name in dict.fromkeys(names) for value in project.spelled(name))


def _called_siblings(function: Body) -> list[Body]:
    used = {node.attr for node in function.nodes if isinstance(node, ast.Attribute)}
    owner = function.source.parents[function.node]
    members = owner.body if isinstance(owner, ast.ClassDef) else []
    methods = (each for each in members if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef))
    return [Body(function.project, function.source, method) for method in methods if method.name in used]
