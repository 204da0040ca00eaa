"""A tool that an agent lacks in this run, and may have in another."""

import ast
import difflib
from collections.abc import Iterable, Iterator

from stacklint.kit.code.hooks import user_hooks
from stacklint.kit.code.search import call_of, occurrences
from stacklint.kit.excuses.excuse import Excuse, best_of
from stacklint.snapshot import Agent, Snapshot
from stacklint.syntax.scopes import AnyFunction, last_name
from stacklint.syntax.values import Value
from stacklint.wording import nearest

_TOOL_MAKERS = ("tool", "Tool", "StructuredTool", "from_function", "as_tool", "create_retriever_tool")
_SLIP = 0.9
"""So like the name of a known tool that no other is meant."""


def possible_tool(name: str, agent: Agent, snapshot: Snapshot) -> Excuse | None:
    """Where a tool of this name may come from: a condition, a hook, a factory's caller, a server or a subagent."""
    root = snapshot.root_of(agent)
    return best_of(excuse for search in (_through_its_call, _unseen) for excuse in search(name, root, snapshot))


def tool_definition(name: str, snapshot: Snapshot) -> Value | None:
    """Where the project makes a tool of this name, whether or not an agent has it."""
    spelt = list(occurrences(snapshot, name))
    for each in spelt:
        if _gives_a_tool_its_name(each):
            return each
    function = next((each for each in spelt if isinstance(each.node, AnyFunction)), None)
    is_tool = function and any(_is_listed_as_tool(each) or _is_wrapped_as_tool(each) for each in spelt)
    return function if is_tool else None


def _gives_a_tool_its_name(mention: Value) -> bool:
    match mention.node, mention.parent:
        case ast.FunctionDef(decorator_list=decorators) | ast.AsyncFunctionDef(decorator_list=decorators), _:
            return any(last_name(each) == "tool" for each in decorators)
        case ast.Constant(), ast.Call(args=[first, *_]) as call if first is mention.node:
            return mention.at(call).called() in _TOOL_MAKERS
        case ast.Constant(), ast.keyword(arg="name") as keyword:
            return mention.at(mention.at(keyword).parent).called() in _TOOL_MAKERS
        case ast.Constant(), ast.Assign(targets=[ast.Name(id="name")]) | ast.AnnAssign(target=ast.Name(id="name")):
            return any(last_name(base).endswith("Tool") for base in getattr(mention.body.node, "bases", ()))
    return False


def _is_wrapped_as_tool(mention: Value) -> bool:
    call = next((mention.at(above) for above in mention.ancestors() if not isinstance(above, ast.keyword)), None)
    return isinstance(mention.node, ast.Name) and call is not None and call.called() in _TOOL_MAKERS


def _is_listed_as_tool(mention: Value) -> bool:
    """As in `tools = [search]`, `tools=[search]` or `tools.append(search)`."""
    if not isinstance(mention.node, ast.Name | ast.Attribute) or mention.is_called:
        return False
    for above in mention.ancestors():
        match above:
            case ast.keyword(arg=str() as holder) | ast.Call(func=ast.Attribute(value=ast.Name(id=holder))):
                return "tools" in holder.lower()
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                return "tools" in last_name(target).lower()
    return False


def tools_from_a_caller(name: str, agent: Agent, snapshot: Snapshot) -> Excuse | None:
    """The factory was called without the tools that its real caller may pass."""
    call = call_of(snapshot.root_of(agent), snapshot)
    return next(_open_parameters(name, call.dependencies() if call else ()), None)


def _open_parameters(name: str, steps: Iterable[Value]) -> Iterator[Excuse]:
    for parameter in (step for step in steps if step.is_open_parameter):
        if "tools" in getattr(parameter.node, "arg", ""):
            yield Excuse(f"the factory's caller may pass a tool `{name}` here", parameter.line())


def _through_its_call(name: str, root: Agent, snapshot: Snapshot) -> Iterator[Excuse]:
    if any(name in member.tools for member in snapshot.agents):
        return
    call = call_of(root, snapshot)
    steps = list(call.dependencies()) if call else []
    if spare := _definition(name, steps):
        yield Excuse(f"a setting may switch `{name}` on", spare.line(), is_certain=_is_passed_on(spare, steps))
    if nearest(name, [tool for member in root.walk() for tool in member.tools]) is None:
        yield from _open_parameters(name, steps)
    for each in occurrences(snapshot, name):
        function = next((above for above in (each.node, *each.ancestors()) if _tool_name(above) == name), None)
        if function:
            yield Excuse(f"the tool `{name}` is defined here, and no agent of this run has it", each.line())
        elif _is_listed_conditionally(each):
            yield Excuse(f"a setting may switch `{name}` on", each.line())


def _is_listed_conditionally(mention: Value) -> bool:
    """A function is a tool without any decorator, as in `if has_key: tools.append(web_search)`."""
    is_item = isinstance(mention.parent, ast.List | ast.Tuple) or last_name(mention.parent) in ("append", "insert")
    is_conditional = any(isinstance(above, ast.If | ast.IfExp | ast.Match | ast.Try) for above in mention.ancestors())
    return isinstance(mention.node, ast.Name | ast.Attribute) and is_item and is_conditional


def _unseen(name: str, root: Agent, snapshot: Snapshot) -> Iterator[Excuse]:
    if snapshot.tools_unknown:
        yield Excuse(f"`{name}` may be a tool of a server that was not contacted", root.setting("tools"))
    is_slip = difflib.get_close_matches(name, [tool for each in root.walk() for tool in each.tools], cutoff=_SLIP)
    for member in root.walk():
        if member.assembled:
            yield from _added_by_hooks(name, member, snapshot)
        elif not is_slip:
            yield Excuse(f"`{name}` may be a tool of `{member.name}`, which cannot be looked into", member.place)


def _added_by_hooks(name: str, agent: Agent, snapshot: Snapshot) -> Iterator[Excuse]:
    """A tool that is added during a run needs one hook to offer it, and one to run it."""
    own = [layer for layer in agent.middleware if layer.origin != "default"]
    if not any("wrap_tool_call" in layer.events for layer in own):
        return
    for layer in (layer for layer in own if "wrap_model_call" in layer.events):
        reason = f"`{layer.name}` may add a tool `{name}` during a run"
        if layer.definition is None and not layer.package.startswith(("langchain", "deepagents")):
            yield Excuse(reason, layer.listed_at)
        for change in (
            value for hook in user_hooks(layer, snapshot) for value in hook.walk() if _sets_tools(value.node)
        ):
            is_named = _definition(name, change.at(change.parent).dependencies()) is not None
            yield Excuse(reason, change.line(), is_certain=is_named)


def _definition(name: str, values: Iterable[Value]) -> Value | None:
    """The function among them that makes a tool of this name."""
    functions = (each for each in values if isinstance(each.node, ast.FunctionDef | ast.AsyncFunctionDef))
    return next((each for each in functions if name == (_tool_name(each.node) or getattr(each.node, "name", ""))), None)


def _is_passed_on(function: Value, steps: list[Value]) -> bool:
    """A function that is only called on the way, such as one that builds the prompt, is no tool."""
    mentions = (each for each in steps if last_name(each.node) == getattr(function.node, "name", ""))
    names = (each for each in mentions if not isinstance(each.node, ast.Call))
    return bool(_tool_name(function.node)) or any(not each.is_called for each in names)


def _tool_name(node: ast.AST) -> str | None:
    """The name that `@tool` gives a function."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return None
    match next((decorator for decorator in node.decorator_list if last_name(decorator) == "tool"), None):
        case ast.Call(args=[ast.Constant(value=str() as name), *_]):
            return name
        case None:
            return None
    return node.name


def _sets_tools(node: ast.AST) -> bool:
    match node:
        case ast.keyword(arg="tools") | ast.Constant(value="tools") | ast.Attribute(attr="tools", ctx=ast.Store()):
            return True
        case ast.Attribute(value=owner, attr="append" | "extend" | "insert"):
            return "tools" in last_name(owner)
    return False
