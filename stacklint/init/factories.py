"""Which of the project's functions the driver calls to get an agent, and the recipe for that call."""

import ast
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stacklint.init.arguments import Arguments
from stacklint.init.copying import MAX_BLANKS, NotFound
from stacklint.init.index import Index
from stacklint.init.recipe import OTHER_CALLS, Recipe
from stacklint.init.signatures import INITIALIZERS, callers_of, decorators_of
from stacklint.syntax.blanks import blank_name
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.originals import comment_on, scope_name
from stacklint.syntax.scopes import ancestors, last_name, own_nodes
from stacklint.syntax.values import Value
from stacklint.wording import abridged, snake_case

MAX_PRIVATE_STEPS = 4
MAX_NAMED_CALLS = 5

_VERB = re.compile(r"^(create|build|make|get|init|new)_|_factory$")
_PLAIN_TYPE = re.compile(r"(Optional\[)?(str|int|float|bool|Literal\[.*?\])(\]| \| None)?")


@dataclass(frozen=True)
class Draft:
    factory: Value
    recipe: Recipe
    site: ast.AST | None = None
    """The call of a constructor that it is for."""


def draft_for(index: Index, route: Sequence[Value], *, is_clear: bool) -> Draft | None:
    """`route` is the calls that lead to a constructor, innermost first. `is_clear` if no step failed on the way.

    The further out the factory is, the more of the agent is the project's own work, and the less is copied. So the
    outermost wins whose arguments are all found, or else the outermost whose blanks are no harder to fill than those
    of the innermost, where a blank is a model and no whole request.
    """
    drafts = _drafts(index, route)
    if (innermost := next(drafts, None)) is None or not is_clear:
        return innermost
    outer = list(drafts)
    complete = [each for each in outer if not each.recipe.blanks_behind(*each.recipe.results)]
    best = [innermost, *(complete or (each for each in outer if _is_as_easy(each.recipe, innermost.recipe)))][-1]
    if best.recipe.result and not best.recipe.notes.get(best.recipe.result):
        best.recipe.notes[best.recipe.result] = innermost.recipe.notes.get(innermost.recipe.results[0], "")
    return best


def _is_as_easy(outer: Recipe, inner: Recipe) -> bool:
    """Each blank is a plain value, or one that the inner has too."""
    theirs = {name for node in inner.used if (name := blank_name(node))}
    blanks = [node for node in outer.used if isinstance(node, ast.keyword) and blank_name(node)]
    easy = [each for each in blanks if each.arg in theirs or _PLAIN_TYPE.fullmatch(outer.types.get(each.value, ""))]
    room = inner.blanks_behind(*inner.results)
    return bool(room) and len(easy) == outer.blanks_behind(*outer.results) <= max(room, MAX_BLANKS)


def _drafts(index: Index, route: Sequence[Value]) -> Iterator[Draft]:
    for call, outer in zip(route, [*route[1:], None], strict=True):
        if isinstance(call.body.node, FunctionNode):
            written = index.within(call, call.body.node)
            factory = _entry_of_class(index, written)
            if draft := draft_of(index, factory, outer if factory is written else None):
                yield replace(draft, site=route[0].node)


def _entry_of_class(index: Index, method: Value) -> Value:
    """A private method works on what the method before it has prepared, so that one is called in its place."""
    for _ in range(MAX_PRIVATE_STEPS):
        name = getattr(method.node, "name", "")
        if not isinstance(method.parent, ast.ClassDef) or not name.startswith("_") or name.endswith("__"):
            break
        callers = (call.body.node for call in index.calls_of(method))
        if (caller := next((each for each in callers if each in method.parent.body), None)) is None:
            break
        method = index.within(method, caller)
    return method


def draft_of(index: Index, factory: Value, caller: Value | None = None) -> Draft | None:
    """None if the driver cannot name the function, as with one that is defined inside another."""
    node = factory.node
    owner = index.within(factory, factory.parent) if isinstance(factory.parent, ast.ClassDef) else None
    if not isinstance(node, FunctionNode) or not isinstance((owner or factory).parent, ast.Module):
        return None
    owner_name = getattr(owner and owner.node, "name", "")
    is_initializer = node.name in INITIALIZERS
    label = owner_name if is_initializer else f"{owner_name}.{node.name}".lstrip(".")
    name = _VERB.sub("", snake_case(owner_name or node.name).strip("_"))
    name = name if "agent" in name and name != node.name and name.isidentifier() else f"agent_of_{name}"
    recipe = Recipe(f"Calls `{label}`, {index.line_of(factory)}.", name)
    with contextlib.suppress(NotFound, RecursionError):
        arguments = Arguments(index, recipe, factory)
        if owner and is_initializer:
            recipe.result = arguments.instance(owner)
        else:
            recipe.result = _call(arguments, factory, owner, caller)
        recipe.comments = _comments_on_originals(index, recipe)
        return Draft(factory, recipe)
    return None


def _comments_on_originals(index: Index, recipe: Recipe) -> list[str]:
    """One for each function that code was copied from, by which a later run can tell that it has changed."""
    used, own = set(recipe.used), {source.path: source for source in index.own}
    originals = {value.node: value for copied, value in recipe.originals if copied in used and value.source.path in own}
    names: dict[tuple[str, str], set[str]] = defaultdict(set)
    result = getattr(recipe.result, "value", None) if isinstance(recipe.result, ast.Await) else recipe.result
    factory_calls = {value.node for copied, value in recipe.originals if copied is result}
    for node, value in originals.items():
        name = last_name(node) if node in factory_calls else _known_as(value)
        if name and originals.keys().isdisjoint(ancestors(value.source, node)):
            names[value.source.path, scope_name(value.source, node)].add(name)
    files = {path: index.relative(path) for path, _ in names}
    return [
        comment_on(own[path], files[path], scope, each)
        for (path, scope), each in sorted(names.items())
        if files[path].isprintable()
    ]


def _known_as(original: Value) -> str:
    """The variable that an expression is given to, or the function."""
    above = original.source.parents[original.parent] if isinstance(original.parent, ast.keyword) else original.parent
    match above:
        case ast.Call():
            return last_name(above)
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
            return last_name(target)
    return last_name(original.node)


def _call(arguments: Arguments, factory: Value, owner: Value | None, caller: Value | None) -> ast.expr:
    node = factory.node
    assert isinstance(node, FunctionNode)
    decorators = decorators_of(node)
    callee: ast.expr
    if owner is None:
        callee = arguments.reference(factory, node.name)
    elif decorators & {"classmethod", "staticmethod"}:
        callee = ast.Attribute(arguments.reference(owner, getattr(owner.node, "name", "")), node.name)
    else:
        callee = ast.Attribute(arguments.instance(owner), node.name)
    if decorators & {"property", "cached_property"}:
        return callee
    callers = callers_of(arguments.index, factory)
    recorded = next((each for each in callers if caller and each.node is caller.node), None)
    chosen = recorded or next(iter(callers), None)
    call = arguments.call(factory, callee, chosen)
    is_generator = any(isinstance(each, ast.Yield) for each in own_nodes(node))
    result = ast.Await(call) if isinstance(node, ast.AsyncFunctionDef) and not is_generator else call
    index = arguments.index
    others = (each for each in callers if chosen and not index.is_test(each) and _given(each) != _given(chosen))
    if lines := abridged(list(map(index.line_of, others)), MAX_NAMED_CALLS):
        arguments.recipe.notes[result] = f"{OTHER_CALLS} {', '.join(lines)}"
    return result


def _given(call: Value) -> list[str]:
    return [ast.dump(each) for each in ast.iter_child_nodes(call.node)][1:]
