"""The names through which a caller can change what is built, and the calls that use them.

A policy holds for every build, so each such call must have run. This errs towards "it can".
"""

import ast
from collections.abc import Collection, Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, builder_calls, called_name, other_names_of
from stacklint.syntax.graph_sites import graph_calls
from stacklint.syntax.scopes import ancestors, bindings_in, bound_name, last_name

METHOD = "."
"""Starts the name of a method."""
_INITIALIZERS = ("__init__", "__post_init__", "__new__")
_ONLY_NAMING = ("isinstance", "issubclass", "cast")


def factories_in(source: Source, imported: Collection[str] = ()) -> set[str]:
    """The imported factories, and the file's definitions and variables that lead to one or to a site."""
    sites = {*builder_calls(source), *graph_calls(source)}
    names, known = set(imported), None
    while (sites or names) and names != known:
        known = set(names)
        for call in (*sites, *uses_of(known, source)):
            names.update(_holders_of(call, source, is_site=call in sites))
        classes = (node for node in source.nodes if isinstance(node, ast.ClassDef))
        names |= {node.name for node in classes if not known.isdisjoint(map(last_name, node.bases))}
        names |= other_names_of(known, source)
    return names


def uses_of(factories: Collection[str], source: Source) -> list[ast.Call]:
    """The calls of the factories, and those that hand one on with arguments, as `partial(build, False)` does."""
    if not factories or source.tree is None:
        return []
    aliases = {bound_name(node): source.parents[node] for node in source.nodes if isinstance(node, ast.alias)}

    def is_factory(node: ast.expr) -> bool:
        node = node.value if isinstance(node, ast.Subscript) else node
        if not isinstance(node, ast.Attribute):
            return getattr(node, "id", None) in factories
        if METHOD + node.attr in factories:
            return not isinstance(aliases.get(getattr(node.value, "id", None)), ast.Import)
        owner = ast.unparse(node.value) if node.attr in factories else ""
        return owner == "self" or owner.partition(".")[0] in aliases

    def hands_on(call: ast.Call) -> bool:
        followed = call.args if call.keywords else call.args[:-1]
        return called_name(call) not in _ONLY_NAMING and any(map(is_factory, followed))

    return [node for node in source.nodes if isinstance(node, ast.Call) and (is_factory(node.func) or hands_on(node))]


def instances_in(source: Source, factories: Collection[str]) -> set[str]:
    """The module's variables that hold what a factory gives. Such an object may have methods that build."""
    assignments = (node for node in getattr(source.tree, "body", ()) if isinstance(node, ast.Assign))
    made = (node for node in assignments if isinstance(node.value, ast.Call) and called_name(node.value) in factories)
    return {ast.unparse(target) for node in made for target in node.targets}


def _holders_of(call: ast.Call, source: Source, *, is_site: bool) -> Iterator[str]:
    """The definitions around a call whose own callers decide something about it."""
    read = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
    is_varied = is_site
    for above in ancestors(source, call):
        if isinstance(above, ast.ClassDef) and is_varied:
            yield above.name
        elif isinstance(above, FunctionNode):
            own = read & bindings_in(above).keys()
            is_varied |= bool(own)
            if not isinstance(source.parents[above], ast.ClassDef):
                yield from [above.name] if is_varied and ast.unparse(above.args) else []
            elif (is_site or own - {"self", "cls"}) and above.name not in _INITIALIZERS:
                yield METHOD + above.name
