"""A hook hides tools from some users, and nothing refuses a call of them.

## Why it matters
`request.override(tools=...)` changes only what the model is shown. The agent still runs any registered tool that a
reply names, and a model can know the name from the prompt, from earlier turns, or from the user. So a filter by role
is no access control. The rule reports a filter that depends on a role, a permission or the like, in a hook that reads
the run's context, state or config. It is quiet if another hook can refuse calls, if the hidden tools need approval,
or if a tool checks the role itself.

## Example
```python
@wrap_model_call
def by_role(request, handler):
    allowed = TOOLS_OF[request.runtime.context.role]
    return handler(request.override(tools=[tool for tool in request.tools if tool.name in allowed]))
```

## Use instead
```python
@wrap_tool_call
def enforce_role(request, handler):
    if request.tool_call["name"] not in TOOLS_OF[request.runtime.context.role]:
        return ToolMessage("Not allowed.", tool_call_id=request.tool_call["id"], status="error")
    return handler(request)

create_agent(model, tools, middleware=[by_role, enforce_role])
```
"""

import ast
import re
from collections.abc import Iterable, Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import HookSyntax, Value, code_of, last_name, listed, snake_case, user_hooks

_RIGHTS = re.compile(
    r"(?<![a-z])(roles?|admins?|permissions?|privileged?s?|scopes|entitlements?|(un)?authori[sz]ed|authenticated|rbac"
    r"|acl|superuser|is_staff|clearance|access_level|(?<!model_)tier|premium)(?![a-z])"
)
_OF_THE_RUN = ("request.runtime", "request.state")


@rule(Severity.WARNING)
def hidden_tool_runs(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for layer in agent.middleware:
        filters = (found for hook in user_hooks(layer, snapshot, "wrap_model_call") for found in _by_rights(hook))
        if (found := next(filters, None)) is None:
            continue
        tools, right = found
        hidden = [name for name in agent.tools if agent.request and agent.request.hidden_by(name) == layer.name]
        exposed = [name for name in hidden or agent.tools if not agent.safety.gate(name)]
        checking = [name for name in exposed if _checks_rights(agent, name, snapshot)]
        exposed = [name for name in exposed if name not in checking]
        if not exposed or _may_refuse_calls(agent, snapshot):
            continue
        if not hidden and len(exposed) < len(agent.tools):
            yield Unsure(f"the tools that `{layer.name}` hides may be those that are guarded", at=tools.line())
            continue
        yield Finding(
            f"`{layer.name}` hides tools from some users, but a call of a hidden tool still runs",
            at=tools.place("this changes only what the model is shown"),
            related=right.related_to(tools, "it depends on this"),
            notes=[f"it hid {listed(exposed)} in this run"] if hidden else [],
            help="refuse the same tools in a `wrap_tool_call` too",
            subject=layer.name,
        )


def _by_rights(hook: HookSyntax) -> Iterator[tuple[Value, Value]]:
    """Each new list of tools that depends on the user's rights, with the node that says so."""
    lists = [*hook.overridden("tools"), *(each for each in hook.walk() if _sets_tools(hook, each))]
    # Most hooks name no rights. One search shows that, where a search for each list would repeat those before it.
    if not lists or not any(_rights(hook.body.dependencies())):
        return
    branches = [each for each in hook.walk() if isinstance(each.node, ast.If | ast.Match)]
    for tools in (each for each in lists if not _only_adds(hook, each)):
        steps = list(tools.dependencies())
        chosen = {above for each in steps for above in each.ancestors()}
        deciding = (each for each in branches if each.node in chosen or _returns(each.node))
        tests = [each.at(next(ast.iter_child_nodes(each.node))) for each in deciding]
        steps += [step for test in tests for step in test.dependencies()]
        right = next(_rights(step for step in steps if not _is_of_a_message(step)), None)
        if right and any(_reads_the_run(hook, step) for step in steps):
            yield tools, right


def _sets_tools(hook: HookSyntax, statement: Value) -> bool:
    match statement.node:
        case ast.Assign(targets=[ast.Attribute(value=owner, attr="tools")]):
            return hook.stands_for(statement.at(owner), "request")
    return False


def _only_adds(hook: HookSyntax, tools: Value) -> bool:
    def keeps_all(origin: Value) -> bool:
        match origin.node:
            case ast.List(elts=parts):
                inner = [each.value for each in parts if isinstance(each, ast.Starred)]
            case ast.BinOp(op=ast.Add(), left=left, right=right):
                inner = [left, right]
            case ast.Call(func=ast.Name(id="list"), args=inner) if not origin.variable:
                pass
            case _:
                return hook.stands_for(origin, "request.tools")
        return any(hook.stands_for(origin.at(each), "request.tools") or keeps_all(origin.at(each)) for each in inner)

    return all(map(keeps_all, tools.origins()))


def _returns(branch: ast.AST) -> bool:
    return any(isinstance(node, ast.Return) for node in ast.walk(branch))


def _rights(values: Iterable[Value]) -> Iterator[Value]:
    for value in values:
        text = value.node.value if isinstance(value.node, ast.Constant) else last_name(value.node)
        if isinstance(text, str) and " " not in text and _RIGHTS.search(snake_case(text)):
            yield value


def _is_of_a_message(value: Value) -> bool:
    """A message has a `role` too."""
    read = value.at(value.parent) if isinstance(value.node, ast.Constant) else value
    if "role" not in (last_name(value.node), getattr(value.node, "value", None)):
        return False
    return any("messages" in (last_name(each.node), getattr(each.node, "value", None)) for each in read.dependencies())


def _reads_the_run(hook: HookSyntax, value: Value) -> bool:
    if isinstance(value.node, ast.Attribute):
        return any(path.startswith(_OF_THE_RUN) for path in hook.paths_of(value))
    return value.called() in ("get_config", "get_runtime") or getattr(value.node, "value", None) == "runtime"


def _checks_rights(agent: Agent, name: str, snapshot: Snapshot) -> bool:
    tool = agent.tools[name]
    for body in (body for function in tool.functions for body in code_of(function, snapshot)[:1]):
        decorators = (node for each in getattr(body.node, "decorator_list", ()) for node in ast.walk(each))
        sees_the_run = any(each.framework_type for each in tool.parameters) or any(
            value.called() in ("get_config", "get_runtime") for value in body.walk()
        )
        if any(_rights(map(body.at, decorators))) or (sees_the_run and any(_rights(body.walk()))):
            return True
    return False


def _may_refuse_calls(agent: Agent, snapshot: Snapshot) -> bool:
    for hook in user_hooks(agent, snapshot, "wrap_tool_call", "after_model", "wrap_model_call"):
        nodes = [value.node for value in hook.walk()]
        if hook.hook.event == "wrap_tool_call":
            raises = any(isinstance(node, ast.Raise) and node.exc for node in nodes)
            if hook.can_skip_handler or raises or hook.hook.calling.wrappers or "interrupt" in map(last_name, nodes):
                return True
        elif any("tool_calls" in (last_name(node), getattr(node, "value", None)) for node in nodes):
            return True
    foreign = (
        layer for layer in agent.middleware if not layer.package.startswith(("langchain", "deepagents", "project"))
    )
    return any("wrap_tool_call" in layer.events for layer in foreign)
