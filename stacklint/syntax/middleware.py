"""The middleware that source alone shows. Whatever an unknown base class or decorator could change is left out."""

import ast
import inspect
from collections.abc import Iterator, Mapping

from stacklint.snapshot import HOOKS, Function, Hook, Middleware, Place, Site, Source
from stacklint.snapshot.hooks import HOOK_NAMES, JUMP_TARGETS, Calling, Jumps, Members, Method
from stacklint.syntax.scopes import all_statements, ancestors, bindings_in
from stacklint.syntax.values import Codebase, Value

LIBRARY_METHODS = frozenset({"modify_request"})
"""The methods of the libraries' own middleware that look like a misnamed hook."""
INJECTED = frozenset({"config", "writer", "store", "previous", "runtime", "error"})
"""The parameters that LangGraph may fill by name."""

_DECORATORS = {**{event: event for event in HOOKS}, "dynamic_prompt": "wrap_model_call"}
_INERT = frozenset(
    {"abc.ABC", "dataclasses.dataclass"}
    | {f"{module}.{name}" for module in ("typing", "typing_extensions") for name in ("Generic", "final", "override")}
)
"""Bases and decorators that change nothing about a hook."""

_Def = ast.FunctionDef | ast.AsyncFunctionDef


def written_middleware(sources: Mapping[str, Source]) -> Iterator[Middleware]:
    """Each middleware that some file uses: a base class or a mixin means nothing without its subclass."""
    project = Codebase(sources)
    for source in sources.values():
        tree = source.tree if "class " in source.text or "langchain" in source.text else None
        for node in all_statements(tree) if tree else ():
            if isinstance(node, ast.ClassDef) and node.bases:
                layer = _from_class(project.value_of(source, node))
            elif isinstance(node, _Def) and node.decorator_list:
                layer = _from_function(project.value_of(source, node))
            else:
                continue
            if layer:
                yield layer


def _from_class(cls: Value) -> Middleware | None:
    assert isinstance(cls.node, ast.ClassDef)
    lineage = _lineage(cls)
    if not lineage or not (library := [each for each in lineage if isinstance(each, str)]):
        return None
    if (use := _use_of(cls)) is None:
        return None
    own = [each for each in lineage if isinstance(each, Value)]
    extends_library = library != ["AgentMiddleware"]
    # A library's class hides the hooks of the user's classes behind it, and we do not know which it has.
    reachable = own if not extends_library else own[: lineage.index(library[0])]
    members: dict[str, Value] = {}
    for owner in reversed(reachable):
        members |= _members(owner)
    hooks = tuple(_method_hook(name, members, extends_library) for name in HOOK_NAMES if name in members)
    methods = tuple(
        # A decorator may register the method somewhere, so it is no misnamed hook either.
        Method(name, _function(member), _is_static(member), name in LIBRARY_METHODS or not _is_plain(member))
        for owner in own
        for name, member in _members(owner).items()
        if isinstance(member.node, _Def)
    )
    name = _literal(members["name"]) if "name" in members else None
    return Middleware(
        name if isinstance(name, str) else cls.node.name,
        tuple(each if isinstance(each, str) else _name(each) for each in lineage if each != "AgentMiddleware"),
        tuple(each for each in library if each != "AgentMiddleware"),
        "project",
        "user",
        id(cls.node),
        use,
        definition=_definition(cls),
        hooks=hooks,
        members=Members(methods),
    )


def _lineage(cls: Value, depth: int = 12) -> list[Value | str] | None:
    """The user's classes and the names of the libraries', in Python's order. None if any part is unknown."""
    assert isinstance(cls.node, ast.ClassDef)
    is_branching = any(isinstance(each, ast.If | ast.Try | ast.For | ast.With) for each in cls.node.body)
    rewrites = cls.node.keywords or not {"__init_subclass__", "__getattribute__"}.isdisjoint(bindings_in(cls.node))
    if not depth or is_branching or rewrites or any(_imported(cls.at(each)) not in _INERT for each in _decorators(cls)):
        return None
    found: list[Value | str] = [cls]
    for written in cls.node.bases:
        base = cls.at(written.value if isinstance(written, ast.Subscript) else written)
        origins, dotted = base.origins(), _imported(base)
        if len(origins) == 1 and isinstance(origins[0].node, ast.ClassDef):
            if (above := _lineage(origins[0], depth - 1)) is None:
                return None
            found += above
        elif _is_of_libraries(dotted) and dotted.endswith("Middleware"):
            found.append(dotted.rpartition(".")[2])
        elif dotted not in _INERT and ast.unparse(written) != "object":
            return None
    # A shared base comes after all that derive from it.
    last = {getattr(each, "node", each): position for position, each in enumerate(found)}
    return [found[position] for position in sorted(last.values())]


def _members(owner: Value) -> dict[str, Value]:
    """The definition or the value that each name of a class body is left with."""
    assert isinstance(owner.node, ast.ClassDef)
    members: dict[str, Value] = {}
    for statement in owner.node.body:
        match statement:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                members[name] = owner.at(statement)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
                alias = members.get(value.id) if isinstance(value, ast.Name) else None
                members |= {each.id: alias or owner.at(value) for each in targets if isinstance(each, ast.Name)}
    return members


def _method_hook(name: str, members: Mapping[str, Value], extends_library: bool) -> Hook:
    hook, member = Hook(name), members[name]
    if not isinstance(member.node, _Def) or not _is_plain(member):
        return hook
    bound = 0 if _is_static(member) else 1
    if hook.is_wrapper:
        return Hook(name, _function(member), calling=_calling(member.node, bound, 2))
    twins = [members[each] for each in (hook.event, f"a{hook.event}") if each in members]
    # LangGraph reads the keywords for both twins off the sync one.
    leading = _parameters(twins[0].node) if isinstance(twins[0].node, _Def) and _is_plain(twins[0]) else None
    own = _parameters(member.node)
    keywords = [each for each in (own if leading is None else leading) if each == "runtime" or each in INJECTED & own]
    calling = _calling(member.node, bound, 1, sorted(keywords))
    if leading is None or (extends_library and hook.event not in members):
        calling = Calling(calling.parameters, None, calling.is_async)
    declared = next((targets for targets in map(_declared_jumps, twins) if targets is not None), None)
    return Hook(name, _function(member), None, calling, Jumps(declared or (JUMP_TARGETS if extends_library else ())))


def _from_function(function: Value) -> Middleware | None:
    assert isinstance(function.node, _Def)
    outermost, *inner = (function.at(each) for each in _decorators(function))
    dotted = _imported(outermost)
    decorator = dotted.rpartition(".")[2]
    if not _is_of_libraries(dotted) or decorator not in _DECORATORS or not all(map(_is_hook_config, inner)):
        return None
    if isinstance(function.parent, ast.ClassDef) or (use := _use_of(function)) is None:
        return None
    is_async = isinstance(function.node, ast.AsyncFunctionDef)
    calling = _calling(function.node, 0, 1 if decorator == "dynamic_prompt" else 2)
    name = ("a" if is_async else "") + _DECORATORS[decorator]
    hook = Hook(name, _function(function), decorator, calling, Jumps(_declared_jumps(function) or ()))
    given = next((_literal(value) for value in _arguments(outermost, "name")), None)
    title = given if isinstance(given, str) else function.node.name
    return Middleware(
        title, (title,), (), "project", "user", id(function.node), use, definition=_definition(function), hooks=(hook,)
    )


def _use_of(definition: Value) -> Place | None:
    """Where a class is called, or a decorated function is read, under any name."""
    project, name = definition.body.project, _name(definition)
    naming = (node for source in project.sources.values() if name in source.text for node in source.nodes)
    names = {name, *(node.asname or name for node in naming if isinstance(node, ast.alias) and node.name == name)}
    is_class = isinstance(definition.node, ast.ClassDef)
    for use in (each for spelling in sorted(names) for each in project.spelled(spelling)):
        is_read = isinstance(use.node, ast.Name | ast.Attribute) and isinstance(use.node.ctx, ast.Load)
        if is_read and (use.is_called or not is_class) and any(each.node is definition.node for each in use.origins()):
            return use.source.place_of(use.parent if use.is_called else use.node)
    return None


def _calling(function: _Def, bound: int, positional: int, keywords: list[str] | None = None) -> Calling:
    """`bound` is 1 for a method's `self`."""
    arguments, kinds = function.args, inspect.Parameter
    ordered = [*arguments.posonlyargs, *arguments.args]
    required = len(ordered) - len(arguments.defaults)
    parameters = [
        kinds(
            each.arg,
            kinds.POSITIONAL_ONLY if each in arguments.posonlyargs else kinds.POSITIONAL_OR_KEYWORD,
            default=kinds.empty if position < required else None,
        )
        for position, each in enumerate(ordered)
    ]
    parameters += [kinds(arguments.vararg.arg, kinds.VAR_POSITIONAL)] if arguments.vararg else []
    parameters += [
        kinds(each.arg, kinds.KEYWORD_ONLY, default=None if default else kinds.empty)
        for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    ]
    parameters += [kinds(arguments.kwarg.arg, kinds.VAR_KEYWORD)] if arguments.kwarg else []
    mismatch = None
    try:
        inspect.Signature(parameters).bind(*[None] * (bound + positional), **dict.fromkeys(keywords or ()))
    except TypeError as error:
        mismatch = str(error)
    except ValueError:  # Two parameters of one name, which the compiler refuses.
        pass
    is_async = isinstance(function, ast.AsyncFunctionDef)
    return Calling(tuple(each.arg for each in ordered[bound:]), mismatch, is_async)


def _parameters(function: _Def) -> set[str]:
    return {each.arg for each in (*function.args.args, *function.args.kwonlyargs)}


def _declared_jumps(member: Value) -> tuple[str, ...] | None:
    """A hook's `can_jump_to`. None if it declares nothing. Every target, if we cannot tell."""
    decorators = [member.at(each) for each in _decorators(member)]
    for value in (value for decorator in decorators for value in _arguments(decorator, "can_jump_to")):
        targets = _literal(value)
        return tuple(sorted(map(str, targets))) if isinstance(targets, list | tuple | set) else JUMP_TARGETS
    is_known = isinstance(member.node, _Def) and all(
        _is_of_libraries(_imported(each)) or _imported(each) in _INERT for each in decorators
    )
    return None if is_known else JUMP_TARGETS


def _arguments(decorator: Value, name: str) -> list[Value]:
    """The keyword of this name, and any `**` that may hold it."""
    keywords = decorator.node.keywords if isinstance(decorator.node, ast.Call) else []
    return [decorator.at(each.value) for each in keywords if each.arg in (name, None)]


def _literal(value: Value) -> object:
    try:
        return ast.literal_eval(value.node) if isinstance(value.node, ast.expr) else None
    except (ValueError, TypeError):
        return None


def _imported(value: Value) -> str:
    """The library's dotted name for a base, a decorator, or a call of one. Empty if it is not certain."""
    named = value.at(value.node.func) if isinstance(value.node, ast.Call) else value
    names = {origin.library_name() or "" for origin in named.origins()}
    return names.pop() if len(names) == 1 else ""


def _is_of_libraries(dotted: str) -> bool:
    return dotted.startswith(("langchain.agents.", "deepagents."))


def _is_hook_config(decorator: Value) -> bool:
    dotted = _imported(decorator)
    return _is_of_libraries(dotted) and dotted.endswith(".hook_config")


def _is_plain(method: Value) -> bool:
    return all(
        ast.unparse(each) in ("staticmethod", "classmethod")
        or _imported(method.at(each)) in _INERT
        or _is_hook_config(method.at(each))
        for each in _decorators(method)
    )


def _is_static(method: Value) -> bool:
    return "staticmethod" in map(ast.unparse, _decorators(method))


def _decorators(definition: Value) -> list[ast.expr]:
    return getattr(definition.node, "decorator_list", [])


def _name(definition: Value) -> str:
    return str(getattr(definition.node, "name", ""))


def _function(definition: Value) -> Function:
    return Function(_name(definition), _definition(definition), isinstance(definition.node, ast.AsyncFunctionDef))


def _definition(definition: Value) -> Place:
    """A definition's place as Python records it: by its first line, decorators included, and its qualified name."""
    source, qualname = definition.source, _name(definition)
    for above in ancestors(source, definition.node):
        if isinstance(above, ast.ClassDef | _Def):
            qualname = f"{above.name}{'.' if isinstance(above, ast.ClassDef) else '.<locals>.'}{qualname}"
    line = source.site_of(next(iter(_decorators(definition)), definition.node)).line
    return Place("definition", (Site(source.path, line),), qualname)
