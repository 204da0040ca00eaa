"""What the source of one function says. It is read once, though many tools and hooks may get at the function."""

import ast
import functools
from collections.abc import Iterator

from stacklint.syntax.scopes import AnyFunction

_LOADING = (
    "import_module",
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


def _reflects(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="getattr"), args=[_, name, *_]):
            return not (isinstance(name, ast.Constant) or reads_state(node))
    return getattr(node, "id", None) in ("globals", "eval", "exec", "methodcaller", "import_module")


def _modules_looked_up(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """The names that are given to `import_module` and its kin, or looked up in `sys.modules`."""
    for node in nodes:
        match node:
            case ast.Call(args=[name, *_]) if name_in(node.func) in _LOADING:
                yield name
            case ast.Subscript(value=table, slice=name) | ast.Call(func=ast.Attribute(table, "get"), args=[name, *_]):
                yield from [name] if ast.unparse(table) == "sys.modules" else []
