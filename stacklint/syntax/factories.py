"""The factories whose callers may decide who reaches a tool, and the places that use them.

A policy holds for every build, so each such use must have run. Whatever is not known to be harmless counts as one.
"""

import ast
import functools
from collections.abc import Callable, Collection, Iterable, Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, builder_calls, called_name, is_deferred
from stacklint.syntax.effects import lasting_edits
from stacklint.syntax.graph_sites import graph_calls
from stacklint.syntax.influence import flowing_into
from stacklint.syntax.scopes import (
    AnyFunction,
    ancestors,
    bindings_in,
    bound_name,
    last_name,
    own_nodes,
    parameter_names,
    scope_of,
)

METHOD = "."
"""Starts the name of a method."""
IMPORTING = "import_module"
"""In a file that calls it, any value may be a module."""
REGISTER_PROFILE = "register_harness_profile"
"""In a project that calls it, the model may decide which tools and guards an agent has."""
_HARMLESS_ARGUMENTS = ("checkpointer", "store", "cache", "prompt", "system_prompt", "name", "debug", "memory")
"""Of the constructors and of `compile`: they decide nothing about who reaches a tool."""
_SPEC_TEXTS = {"description", "system_prompt"}
_ONLY_MODELS = ("SummarizationMiddleware", "ModelFallbackMiddleware")
"""Stock layers that hold no call back, whatever they are given."""
_INITIALIZERS = ("__init__", "__post_init__", "__new__")
_ONLY_NAMING = ("isinstance", "issubclass", "cast")
_FIXING_ARGUMENTS = ("map", "partial", "run_in_executor", "run_sync", "submit", "to_thread")
"""They hand a function the arguments that stand beside it. Any other call may keep it, and pass it others later."""
_PLAIN_DECORATORS = (
    "staticmethod", "classmethod", "property", "cached_property", "cache", "lru_cache", "cache_resource",
    "contextmanager", "asynccontextmanager", "dataclass", "override", "traceable",
)  # fmt: skip
"""They hand the function to no caller of their own, as a route or a registry does."""


def factories_in(source: Source, imported: Collection[str] = (), *, has_profiles: bool = False) -> set[str]:
    """The imported factories, and the file's definitions and variables that lead to one or to a site."""
    harmless_in = functools.partial(harmless_parts, has_profiles=has_profiles)
    names, names_in_one = set(imported), functools.cache(lambda part: names_read_in([part], harmless_in))

    def names_in(parts: Iterable[ast.AST]) -> set[str]:
        return set().union(*map(names_in_one, parts))

    for site in (*builder_calls(source), *graph_calls(source)):
        parts = deciding_parts(site, has_profiles=has_profiles)
        names.update(_holders_of(site, parts, source, set(names), names_in))
        names.update(_setting_what_it_reads(site, parts, source, names_in))
        names.update(_assigned_to(site, source) if is_deferred(site) else ())
    known: set[str] = set()
    followed: set[ast.expr] = set()
    while names != known:
        known = set(names)
        for mention in set(_mentions(known, source)) - followed:
            followed.add(mention)
            names.update(_assigned_to(mention, source))
            names.update([above.name] if isinstance(above := source.parents[mention], ast.ClassDef) else [])
            names.update(
                _holders_of(use, [use], source, set(names), names_in) if (use := _use_at(mention, source)) else ()
            )
    return names


def uses_of(factories: Collection[str], source: Source) -> list[ast.expr]:
    """The calls of the factories, the places that hand one on, and the decorators that may."""
    definitions = (node for node in source.nodes if isinstance(node, FunctionNode)) if factories else ()
    decorators = (each for node in definitions if _name_of(node, source) in factories for each in node.decorator_list)
    uses = filter(None, (_use_at(mention, source) for mention in _mentions(factories, source)))
    return list(dict.fromkeys([*uses, *(each for each in decorators if last_name(each) not in _PLAIN_DECORATORS)]))


def deciding_parts(site: ast.Call, *, has_profiles: bool = False) -> list[ast.expr]:
    """The arguments that may decide who reaches a tool, and the builder of a `compile`."""
    builder = [site.func.value] if isinstance(site.func, ast.Attribute) and site.func.attr == "compile" else []
    takes_profile = has_profiles and called_name(site) != "create_agent"
    harmless: tuple[str, ...] = _HARMLESS_ARGUMENTS if takes_profile else (*_HARMLESS_ARGUMENTS, "model")
    if {"middleware", None}.isdisjoint(each.arg for each in site.keywords):
        harmless = (*harmless, "response_format")  # It adds a message behind the reply, which can mislead a hook.
    positional = [
        each for index, each in enumerate(site.args) if index or takes_profile or isinstance(each, ast.Starred)
    ]
    return [*builder, *positional, *(each.value for each in site.keywords if each.arg not in harmless)]


def harmless_parts(node: ast.AST, *, has_profiles: bool) -> list[ast.AST]:
    """Those of its own parts that decide nothing about who reaches a tool."""
    is_prompt = "dynamic_prompt" in map(last_name, getattr(node, "decorator_list", ()))
    if is_prompt or (isinstance(node, ast.Call) and called_name(node) in _ONLY_MODELS):
        return list(ast.iter_child_nodes(node))
    spec: dict[object, ast.AST] = {}
    if isinstance(node, ast.Dict):
        spec = {getattr(key, "value", None): value for key, value in zip(node.keys, node.values, strict=True)}
    elif isinstance(node, ast.Call) and called_name(node) in ("dict", "SubAgent"):
        spec = {each.arg: each for each in node.keywords}
    keys = _SPEC_TEXTS if has_profiles else {"model", *_SPEC_TEXTS}
    return [spec[key] for key in keys if key in spec] if spec.keys() >= _SPEC_TEXTS else []


def _name_of(function: AnyFunction, source: Source) -> str:
    if isinstance(function, ast.Lambda):  # Named by its place, which is also its only mention.
        return f"<lambda at {source.path}:{function.lineno}:{function.col_offset}>"
    return METHOD * isinstance(source.parents[function], ast.ClassDef) + function.name


def _mentions(factories: Collection[str], source: Source) -> Iterator[ast.expr]:
    nodes = source.nodes if factories else ()
    imports = {bound_name(node): source.parents[node] for node in nodes if isinstance(node, ast.alias)}

    has_special_method = any(each.startswith(f"{METHOD}__") and each.endswith("__") for each in factories)

    def is_in_factory(node: ast.AST) -> bool:
        return any(isinstance(each, ast.ClassDef) and each.name in factories for each in ancestors(source, node))

    for node in nodes:
        match node:
            case ast.Lambda() if _name_of(node, source) in factories:
                yield node
            case ast.Name(id=name, ctx=ast.Load()):
                is_kept = name == "cls" and getattr(scope_of(source, node), "name", "") == "__init_subclass__"
                is_own_class = is_kept or (name == "cls" and getattr(source.parents[node], "func", None) is node)
                yield from [node] if name in factories or (is_own_class and is_in_factory(node)) else []
            case ast.Call(func=(ast.Call(func=ast.Name(id="type")) | ast.Attribute(attr="__class__")) as own_class):
                yield from [own_class] if is_in_factory(node) else []
            case ast.Call(func=ast.Name(id=name)) if name in factories and has_special_method:
                yield from [node] if name[0].isupper() else []  # The object is a factory too.
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr="__init__"):
                yield from [node] if is_in_factory(node) else []
            case ast.Attribute(value=owner, attr=name, ctx=ast.Load()) if METHOD + name in factories:
                yield from [] if isinstance(imports.get(getattr(owner, "id", None)), ast.Import) else [node]
            case ast.Attribute(value=owner, attr=name, ctx=ast.Load()) if name in factories:
                text = ast.unparse(owner)
                yield from (
                    [node] if text == "self" or text.partition(".")[0] in imports or IMPORTING in source.text else []
                )


def _use_at(mention: ast.expr, source: Source) -> ast.expr | None:
    """None where a factory is only named, or gets another name."""
    node, above = mention, source.parents[mention]
    while isinstance(above, ast.Attribute | ast.Subscript) and above.value is node:
        node, above = above, source.parents[above]
    if isinstance(above, ast.Call) and above.func is node:
        return above
    is_only_read = node is not mention and isinstance(node, ast.Attribute)
    if isinstance(above, ast.Dict | ast.Return) and getattr(scope_of(source, node), "name", "") == "__getattr__":
        return None  # A package that imports its members only when they are asked for.
    if is_only_read or _assigned_to(mention, source) or isinstance(above, ast.ClassDef) or _is_type(node, source):
        return None
    call = source.parents[above] if isinstance(above, ast.keyword) else above
    if isinstance(call, ast.Call) and called_name(call) in (*_ONLY_NAMING, *_FIXING_ARGUMENTS):
        return None if called_name(call) in _ONLY_NAMING else call
    if isinstance(node, ast.Lambda):
        # Sites are told apart by their ends, and a lambda ends with the call in it. So a parameter stands for it.
        parameters = parameter_names(node)
        return next((each for each in ast.walk(node) if isinstance(each, ast.Name) and each.id in parameters), node)
    return node


def _is_type(node: ast.AST, source: Source) -> bool:
    """Not so the factory in `Annotated[Agent, Depends(factory)]`, nor the class of a field that Pydantic makes."""
    if "BaseModel" in map(last_name, getattr(scope_of(source, node), "bases", ())):
        return False
    lineage = [node, *ancestors(source, node)]
    return not any(isinstance(each, ast.Call) for each in lineage) and any(
        getattr(above, field, None) in lineage for above in lineage for field in ("annotation", "returns")
    )


def _assigned_to(node: ast.AST, source: Source) -> list[str]:
    """The variables that get it, by itself or in a table. None if an attribute does, which any code may read."""
    above = source.parents[node]
    while isinstance(above, ast.Dict | ast.List | ast.Tuple | ast.IfExp | ast.Subscript):
        node, above = above, source.parents[above]
    if not isinstance(above, ast.Assign | ast.AnnAssign) or above.value is not node:
        return []
    targets = above.targets if isinstance(above, ast.Assign) else [above.target]
    holders = [each.value if isinstance(each, ast.Subscript) else each for each in targets]
    names = [each.id for each in holders if isinstance(each, ast.Name)]
    return names if len(names) == len(holders) and not isinstance(source.parents[above], ast.ClassDef) else []


def _holders_of(
    node: ast.expr,
    parts: list[ast.expr],
    source: Source,
    known: Collection[str],
    names_in: Callable[[Iterable[ast.AST]], set[str]],
) -> Iterator[str]:
    """The definitions around a node whose parameters may flow into those parts of it."""
    flowing: set[ast.AST] = set(parts)
    functions = [each for each in ancestors(source, node) if isinstance(each, AnyFunction)]
    while functions and _is_settled(functions[-1], known, source):
        functions.pop()
    for function in functions:
        parameters = parameter_names(function)
        if isinstance(function, ast.Lambda):
            yield from [_name_of(function, source)] if names_in(flowing) & parameters else []
            continue
        flowing = flowing_into(flowing, function, node, source, names_in)
        given = names_in(flowing) & parameters
        if isinstance(owner := source.parents[function], ast.ClassDef) and given:
            yield owner.name
        if given and function.name not in _INITIALIZERS:
            yield _name_of(function, source)


def _setting_what_it_reads(
    site: ast.Call, parts: list[ast.expr], source: Source, names_in: Callable[[Iterable[ast.AST]], set[str]]
) -> Iterator[str]:
    """The functions with parameters that call the site's function, and change a global that flows into those parts."""
    if not isinstance(builder := scope_of(source, site), FunctionNode):
        return
    functions = [each for each in source.nodes if isinstance(each, FunctionNode) and each is not builder]
    called = {each: {called_name(node) for node in own_nodes(each) if isinstance(node, ast.Call)} for each in functions}
    if callers := [each for each in functions if builder.name in called[each] and parameter_names(each)]:
        read = names_in(flowing_into(set(parts), builder, site, source, names_in)) - bindings_in(builder).keys()
        setters = {each.name for each in functions if any(names & read for _, names in lasting_edits(each))}
        yield from (_name_of(each, source) for each in callers if setters & {each.name, *called[each]})


def _is_settled(function: AnyFunction, known: Collection[str], source: Source) -> bool:
    """Nothing new could come of following its steps."""
    owner = source.parents[function]
    names = [_name_of(function, source), *([owner.name] if isinstance(owner, ast.ClassDef) else [])]
    return not parameter_names(function) or all(name in known for name in names)


def deciding_nodes(parts: Iterable[ast.AST], harmless_in: Callable[[ast.AST], list[ast.AST]]) -> list[ast.AST]:
    nodes = list(parts)
    for node in nodes:
        harmless = harmless_in(node)
        nodes += (each for each in ast.iter_child_nodes(node) if each not in harmless)
    return nodes


def names_read_in(parts: Iterable[ast.AST], harmless_in: Callable[[ast.AST], list[ast.AST]]) -> set[str]:
    nodes = deciding_nodes(parts, harmless_in)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
