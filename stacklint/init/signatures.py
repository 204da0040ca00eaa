"""What a function or a class of the project takes, and what a call gives it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint.init.index import Index
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Value

MAX_BASES = 5
INITIALIZERS = ("__init__", "__post_init__")

_DECISIVE = re.compile(
    r"(^|_)(model|llm|tools|prompt|instructions?|middlewares?|sub_?agents|agent|config|settings|backend|skills|memory"
    r"|interrupt_on|permissions|policy)$",
    re.IGNORECASE,
)
_FIELDS = ("Field", "field")
_COLUMNS = ("Column", "mapped_column", "relationship")


@dataclass(frozen=True)
class Parameter:
    name: str
    written: Value
    annotation: ast.expr | None = None
    default: ast.expr | None = None
    is_required: bool = True
    by_position: bool = True
    by_keyword: bool = True

    @property
    def type(self) -> str:
        """The annotation, without quotes around the whole of it."""
        node = self.annotation
        return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node) if node else ""


def is_decisive(name: str) -> bool:
    """By its name, the value shapes the agent. So it is never left out, nor taken from a test."""
    return _DECISIVE.search(name) is not None


def decorators_of(node: ast.AST) -> set[str]:
    return {last_name(each) for each in getattr(node, "decorator_list", ())}


def method_of(index: Index, owner: Value, name: str) -> Value | None:
    members = ((each, member) for each in _lineage(index, owner) for member in getattr(each.node, "body", ()))
    found = ((each, member) for each, member in members if isinstance(member, FunctionNode) and member.name == name)
    return next((index.within(each, member) for each, member in found), None)


def parameters_of(index: Index, definition: Value) -> list[Parameter]:
    node = definition.node
    if isinstance(node, ast.ClassDef):
        if initializer := method_of(index, definition, "__init__"):
            return parameters_of(index, initializer)
        fields = (field for each in reversed(_lineage(index, definition)) for field in _fields(index, each))
        return list({field.name: field for field in fields}.values())
    assert isinstance(node, FunctionNode)
    leading = [*node.args.posonlyargs, *node.args.args]
    defaults = [*[None] * (len(leading) - len(node.args.defaults)), *node.args.defaults, *node.args.kw_defaults]
    found = [
        Parameter(
            each.arg,
            index.within(definition, each),
            each.annotation,
            default,
            is_required=default is None or (isinstance(default, ast.Call) and called_name(default) == "Depends"),
            by_position=each in leading,
            by_keyword=each not in node.args.posonlyargs,
        )
        for each, default in zip([*leading, *node.args.kwonlyargs], defaults, strict=True)
    ]
    is_bound = isinstance(definition.parent, ast.ClassDef) and "staticmethod" not in decorators_of(node)
    return found[1:] if is_bound else found


def is_column(parameter: Parameter) -> bool:
    """The field of a database row, which is optional in Python though a real row has a value."""
    return isinstance(parameter.default, ast.Call) and called_name(parameter.default) in _COLUMNS


def is_stored(parameter: Parameter) -> bool:
    """A column that may shape the agent, or another row that belongs to this one."""
    return is_column(parameter) and (
        is_decisive(parameter.name) or last_name(parameter.default or ast.Pass()) == "relationship"
    )


def passed_by(call: Value, parameters: list[Parameter]) -> dict[str, Value | None]:
    """By parameter. None for one that `*args` or `**kwargs` may fill."""
    node = call.node
    assert isinstance(node, ast.Call)
    is_starred = any(isinstance(each, ast.Starred) for each in node.args)
    is_open = is_starred or any(keyword.arg is None for keyword in node.keywords)
    positional = () if is_starred else (each.name for each in parameters if each.by_position)
    passed: dict[str, Value | None] = dict.fromkeys(each.name for each in parameters if is_open)
    passed |= {name: call.at(each) for name, each in zip(positional, node.args, strict=False)}
    return passed | {keyword.arg: call.at(keyword.value) for keyword in node.keywords if keyword.arg}


def callers_of(index: Index, definition: Value) -> list[Value]:
    """A function that nothing calls by name may be picked from a table. Its call is then known by the keywords."""
    if (direct := index.calls_of(definition)) or not isinstance(definition.node, FunctionNode):
        return direct
    parameters = parameters_of(index, definition)
    names, required = {each.name for each in parameters}, {each.name for each in parameters if each.is_required}
    near = index.nodes_near(f"{max(required, key=len)}=") if len(required) > 1 else ()
    calls = (
        (index.code.value_of(source, node), node.func)
        for source, node in near
        if isinstance(node, ast.Call) and not node.args and required <= {each.arg for each in node.keywords} <= names
    )
    return [call for call, callee in calls if _is_variable(call.at(callee))]


def _is_variable(callee: Value) -> bool:
    node = callee.node
    while isinstance(node, ast.Attribute):
        node = node.value
    bindings = callee.body.bindings_of(node) if isinstance(node, ast.Name) else []
    return all(isinstance(each.node, ast.Name | ast.arg) for each in bindings)


def _lineage(index: Index, owner: Value, depth: int = MAX_BASES) -> list[Value]:
    """The class, and those of its bases that are the project's."""
    written = (getattr(base, "value", base) if isinstance(base, ast.Subscript) else base for base in bases_of(owner))
    bases = filter(None, (index.definition(owner.at(base)) for base in written)) if depth else ()
    return [owner, *(each for base in bases for each in _lineage(index, base, depth - 1))]


def bases_of(owner: Value) -> list[ast.expr]:
    return owner.node.bases if isinstance(owner.node, ast.ClassDef) else []


def _fields(index: Index, owner: Value) -> Iterator[Parameter]:
    for member in getattr(owner.node, "body", ()):
        match member:
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=value):
                if not name.startswith("_") and "ClassVar" not in ast.unparse(annotation):
                    yield Parameter(name, index.within(owner, member), annotation, value, _lacks_default(value))
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call() as value) if called_name(value) in _COLUMNS:
                yield Parameter(name, index.within(owner, member), None, value, is_required=False)


def _lacks_default(value: ast.expr | None) -> bool:
    if not isinstance(value, ast.Call) or called_name(value) not in _FIELDS:
        return value is None
    given = [
        *value.args,
        *(each.value for each in value.keywords if each.arg in ("default", "default_factory", "init")),
    ]
    return all(isinstance(each, ast.Constant) and each.value is ... for each in given)
