"""Finding the code that compiles a graph of the user's own."""

import ast
import re
from weakref import WeakKeyDictionary

from stacklint.snapshot import Source
from stacklint.syntax.neighbours import texts_behind
from stacklint.syntax.scopes import bound_name, last_name
from stacklint.syntax.values import Codebase, Value

PREBUILT = "create_react_agent"
BUILDERS = ("StateGraph", "MessageGraph", "create_supervisor", "create_swarm")
"""What gives an object whose `compile` makes a graph."""
_OPTIONS = ("checkpointer", "store", "cache", "interrupt_before", "interrupt_after", "debug", "name")
_NAMED_AS_BUILDER = re.compile(r"(?i:graph|workflow|builder)\w*(\([^()]*\))?\.compile\(")
_WRITTEN_AS_BUILDER = re.compile(r"\.add_(edge|conditional_edges)\(|[( ](checkpointer|interrupt_(before|after))=")
_WITH_OPTIONS = rf"\.compile\(\s*(\)|\*\*|({'|'.join(_OPTIONS)})\s*=)"
MENTION = re.compile("|".join((PREBUILT, *BUILDERS, _NAMED_AS_BUILDER.pattern, _WITH_OPTIONS)))
_BUILDING_METHODS = ("add_", "set_")
_found: WeakKeyDictionary[ast.Module, list[ast.Call]] = WeakKeyDictionary()


def graph_calls(source: Source) -> list[ast.Call]:
    """The calls of `create_react_agent`, and of a builder's `compile`."""
    if (".compile" not in source.text and PREBUILT not in source.text) or source.tree is None:
        return []
    if source.tree not in _found:
        _found[source.tree] = _find_calls(source) if MENTION.search(source.text) else []
    return _found[source.tree]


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
    if any(each.arg not in (*_OPTIONS, None) for each in getattr(call.node, "keywords", ())):
        return False
    origins = [each for each in call.at(receiver).unfolded(_receiver) if not _receiver(each)]
    given = getattr(call.node, "args", [])
    is_plain = len(given) <= 1 and not any(isinstance(each, ast.Constant | ast.JoinedStr) for each in given)
    if is_plain and any(_is_from_file_with_builder(each) for each in origins):
        return True
    # What cannot be traced, such as `self.workflow`, is a builder in a file that has one, or if it looks like one.
    if not _has_builder(call.source.text):
        text = ast.unparse(call.node)
        return is_plain and bool(_NAMED_AS_BUILDER.search(text) or _WRITTEN_AS_BUILDER.search(text))
    return any(each.called() in BUILDERS or not (each.library_name() or each.library_names()) for each in origins)


def _has_builder(text: str) -> bool:
    return any(name in text for name in BUILDERS)


def _is_from_file_with_builder(origin: Value) -> bool:
    """It is imported from a file or a package of the project that makes builders, or is the result of such a name."""
    root = origin.node
    while isinstance(root, ast.Call | ast.Attribute):
        root = root.func if isinstance(root, ast.Call) else root.value
    source, name = origin.source, getattr(root, "id", None) or bound_name(root)
    aliases = (node for node in source.nodes if isinstance(node, ast.alias) and bound_name(node) == name)
    return any(_has_builder(text) for alias in aliases for text in texts_behind(alias, source))


def _receiver(value: Value) -> list[Value]:
    """The methods of a builder return it."""
    match value.node:
        case ast.Call(func=ast.Attribute(value=builder, attr=method)) if method.startswith(_BUILDING_METHODS):
            return [value.at(builder)]
    return []
