"""An agent that tells its users apart keeps the files of all of them in one namespace.

## Why it matters
A store outlives the thread, and its namespace is all that separates one user's files from another's. With a fixed
namespace, what the model notes about one customer is there for it to read in the next customer's conversation.

The hint is given if the agent's context, or the config of a run, names a user. It is not given for a namespace with a
name such as `shared`, beside one that does depend on the run, or if permissions limit the writes.

## Example
```python
create_deep_agent(model, backend=StoreBackend(namespace=lambda runtime: ("notes",)), context_schema=Caller)
```

## Use instead
```python
notes = StoreBackend(namespace=lambda runtime: ("notes", runtime.context.user_id))
create_deep_agent(model, backend=notes, context_schema=Caller)
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Value, call_of, calls_on, occurrences
from stacklint.kit.code.search import project_of
from stacklint.kit.excuses.relevance import RUNNING
from stacklint.snapshot import Backend

_USER_KEYS = ("user_id", "customer_id", "tenant_id", "account_id", "username", "user_email")
_MEANT_FOR_ALL = re.compile("shared|global|common|public|team|org|company|skill|knowledge|polic|docs", re.IGNORECASE)


@rule(Severity.INFO)
def store_shared_between_users(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if agent.parent_name or not (keys := list(occurrences(snapshot, *_USER_KEYS))):
        return
    stores = [each for each in agent.backend.leaves() if each.kind == "store"] if agent.backend else []
    if not stores or not all(each.namespace for each in stores) or agent.access("write_file") != "open":
        return
    shared = (each for each in stores if not _MEANT_FOR_ALL.search(str(each.namespace)) and _is_fixed(each, snapshot))
    if (store := next(shared, None)) and (user := _given_to_runs(keys, agent, snapshot)):
        yield Finding(
            f"the files of every user go to the namespace `{store.namespace}`",
            at=store.place.argument("namespace").labelled("the same on every run"),
            related=[user.line("the agent has more than one user")],
            help="put the user into the namespace, or give it a name such as `shared` if all may read it",
        )


def _is_fixed(store: Backend, snapshot: Snapshot) -> bool:
    """A factory may build the agent anew for each user, and then one run shows a constant too."""
    call = project_of(snapshot).value_at(store.place.sites[:1])
    namespace = call.argument("namespace") if call else None
    returned = [
        value
        for each in (namespace.origins() if namespace else ())
        if isinstance(each.node, ast.Lambda | ast.FunctionDef)
        for value in project_of(snapshot).body(each.source, each.node).returned
    ]
    parts = (part.node for value in returned for part in value.dependencies())
    return bool(returned) and not any(
        isinstance(part, ast.arg | ast.Call | ast.Attribute | ast.Subscript) for part in parts
    )


def _given_to_runs(keys: list[Value], agent: Agent, snapshot: Snapshot) -> Value | None:
    call = call_of(agent, snapshot)
    runs = [method.at(method.parent) for method in calls_on(agent, snapshot, *RUNNING)]
    given = [
        *(call.keyword_values("context_schema") if call else ()),
        *filter(
            None,
            (run.argument(name, position) for run in runs for name, position in (("context", None), ("config", 1))),
        ),
    ]
    nodes = {each.node for value in given for each in value.dependencies(into_definitions=True)}
    return next((key for key in keys if key.node in nodes), None)
