"""Finding the code that compiles a graph of the user's own."""

import ast
import re
from weakref import WeakKeyDictionary

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, builder_calls
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Codebase, Value

PREBUILT = "create_react_agent"
BUILDERS = ("StateGraph", "MessageGraph", "create_supervisor", "create_swarm")
"""What gives an object whose `compile` makes a graph."""
_NAMED_AS_BUILDER = re.compile(r"(?i:graph|workflow|builder)\w*(\([^()]*\))?\.compile\(")
MENTION = re.compile("|".join((PREBUILT, *BUILDERS, _NAMED_AS_BUILDER.pattern)))
_OPTIONS = {"checkpointer", "store", "cache", "interrupt_before", "interrupt_after", "debug", "name", None}
_BUILDING_METHODS = ("add_", "set_")
_found: WeakKeyDictionary[ast.Module, list[ast.Call]] = WeakKeyDictionary()


def graph_calls(source: Source) -> list[ast.Call]:
    """The calls of `create_react_agent`, and of a builder's `compile`."""
    if source.tree is None:
        return []
    if source.tree not in _found:
        _found[source.tree] = _find_calls(source) if MENTION.search(source.text) else []
    return _found[source.tree]


def graph_factories(source: Source) -> list[FunctionNode | ast.ClassDef]:
    """The functions and classes that compile a graph, and take arguments by which a caller may change it."""
    calls = set(graph_calls(source))
    definitions = (node for node in getattr(source.tree, "body", ()) if isinstance(node, FunctionNode | ast.ClassDef))
    return [node for node in definitions if calls and _takes_arguments(node) and not calls.isdisjoint(ast.walk(node))]


def factory_methods(source: Source) -> set[str]:
    """The methods that build an agent or compile a graph themselves, and take arguments."""
    calls = {*builder_calls(source), *graph_calls(source)}
    members = (each for node in source.nodes if isinstance(node, ast.ClassDef) for each in node.body)
    methods = (each for each in members if isinstance(each, FunctionNode) and _takes_arguments(each))
    return {each.name for each in methods if not calls.isdisjoint(ast.walk(each))}


def _takes_arguments(definition: FunctionNode | ast.ClassDef) -> bool:
    makers = (definition, *(node for node in definition.body if getattr(node, "name", "") == "__init__"))
    return any(ast.unparse(node.args) not in ("", "self", "cls") for node in makers if isinstance(node, FunctionNode))


def _find_calls(source: Source) -> list[ast.Call]:
    project = Codebase({source.path: source})
    calls = (project.value_of(source, node) for node in source.nodes if isinstance(node, ast.Call))
    candidates = (call for call in calls if last_name(call.node) in (PREBUILT, "compile"))
    return [call.node for call in candidates if isinstance(call.node, ast.Call) and _compiles(call)]


def _compiles(call: Value) -> bool:
    if last_name(call.node) == PREBUILT:
        return any(name.startswith("langgraph.") for name in call.library_names())
    receiver = getattr(getattr(call.node, "func", None), "value", None)
    if receiver is None:
        return False
    if any(each.arg not in _OPTIONS for each in getattr(call.node, "keywords", ())):
        return False
    # What cannot be traced, such as `self.workflow`, is a builder in a file that has one, or if it is named like one.
    has_builder = any(name in call.source.text for name in BUILDERS)
    if not has_builder:
        given = getattr(call.node, "args", [])
        is_plain = len(given) <= 1 and not any(isinstance(each, ast.Constant | ast.JoinedStr) for each in given)
        return is_plain and bool(_NAMED_AS_BUILDER.search(ast.unparse(call.node)))
    origins = [each for each in call.at(receiver).unfolded(_receiver) if not _receiver(each)]
    return any(each.called() in BUILDERS or not (each.library_name() or each.library_names()) for each in origins)


def _receiver(value: Value) -> list[Value]:
    """The methods of a builder return it."""
    match value.node:
        case ast.Call(func=ast.Attribute(value=builder, attr=method)) if method.startswith(_BUILDING_METHODS):
            return [value.at(builder)]
    return []
