"""What the source of one function says. It is read once, though many tools and hooks may get at the function."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator

from stacklint.syntax.scopes import AnyFunction, last_name

_LOADING = (
    "import_module",
    "import_string",
    "import_from_string",
    "__import__",
    "spec_from_file_location",
    "run_module",
    "run_path",
    "resolve_name",
    "locate",
)


class FunctionFacts:
    def __init__(self, syntax: AnyFunction) -> None:
        self.nodes = nodes = list(ast.walk(syntax))
        self.variables = frozenset(node.id for node in nodes if isinstance(node, ast.Name))
        self.words = frozenset(name for node in nodes if isinstance(name := name_in(node), str))
        self.calls = [node for node in nodes if isinstance(node, ast.Call)]
        self.functions = [node for node in nodes if isinstance(node, AnyFunction)]
        """It, and those inside it."""
        self.imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        self.modules_looked_up = [getattr(each, "id", each) for each in _modules_looked_up(nodes)]
        self.reflects = any(map(_reflects, nodes))
        self.attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        imported = (each.name for node in self.imports for each in node.names)
        by_text = (name_in(call.args[1]) for call in self.calls if last_name(call) == "getattr" and call.args[1:])
        self.names_taken = frozenset((*(each.attr for each in self.attributes), *imported, *map(str, by_text)))
        owners = {node.value for node in self.attributes}
        whole = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and node not in owners)
        used = {name_in(node) for node in whole if isinstance(node.ctx, ast.Load)}
        renamed = (each.name for node in self.imports for each in node.names if each.asname in used)
        self.used_whole = frozenset((*used, *renamed))
        """The variables and attributes that it uses other than to take a member, and so may hand to other code."""

    @functools.cached_property
    def members_taken(self) -> set[tuple[str, str]]:
        """Each with the variable that it is taken from, if any."""
        own = (each for each in self.attributes if last_name(each.value) != "super")
        return {(getattr(each.value, "id", ""), each.attr) for each in own}

    @functools.cached_property
    def methods_called(self) -> set[tuple[str, str]]:
        methods = (call.func for call in self.calls if isinstance(call.func, ast.Attribute))
        return {(last_name(each.value), each.attr) for each in methods}

    @functools.cached_property
    def methods_asked(self) -> dict[object, set[str]]:
        """By each word that the object may come from, the methods that the function calls on it."""
        origins: dict[object, set[object]] = defaultdict(set)
        for node in self.nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(ast.Name(name), _, value):
                    origins[name] |= _words_behind(value, origins)
        asked = defaultdict(set)
        for method in (call.func for call in self.calls if isinstance(call.func, ast.Attribute)):
            for word in _words_behind(method.value, origins):
                asked[word].add(method.attr)
        return dict(asked)


facts_of = functools.cache(FunctionFacts)


def name_in(node: ast.AST | None) -> object:
    """A text counts too, since `getattr` may take it."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.keyword | ast.arg):
        return node.arg
    return getattr(node, "id", None) or getattr(node, "attr", None) or (isinstance(node, ast.alias) and node.name)


def reads_state(lookup: ast.Call) -> bool:
    """As `getattr(request.state, key)` does. That gives no more than `request.state[key]`."""
    return any(isinstance(each, ast.Attribute) and each.attr == "state" for each in lookup.args[:1])


def _words_behind(value: ast.AST | None, origins: dict[object, set[object]]) -> set[object]:
    words = set(map(name_in, ast.walk(value))) if value else set()
    return words.union(*(origins.get(each, ()) for each in words))


def _reflects(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="getattr"), args=[_, name, *_]):
            return not (isinstance(name, ast.Constant) or reads_state(node))
        case ast.Subscript(value=table, slice=name) | ast.Call(func=ast.Attribute(table, "get"), args=[name, *_]):
            return last_name(table) in ("vars", "__dict__") and not isinstance(name, ast.Constant)
    is_listing = isinstance(node, ast.Name | ast.Attribute) and name_in(node) == "getmembers"
    return is_listing or getattr(node, "id", None) in ("globals", "eval", "exec", "methodcaller", "import_module")


def _modules_looked_up(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """The names that are given to `import_module` and its kin, or looked up in `sys.modules`."""
    for node in nodes:
        match node:
            case ast.Call(args=[name, *_]) if name_in(node.func) in _LOADING:
                yield name
            case ast.Subscript(value=table, slice=name) | ast.Call(func=ast.Attribute(table, "get"), args=[name, *_]):
                yield from [name] if ast.unparse(table) == "sys.modules" else []
