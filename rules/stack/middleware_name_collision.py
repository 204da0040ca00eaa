"""Two middleware have the same name, so one is refused or silently dropped.

## Why it matters
`name` defaults to the class or function name. LangChain refuses two equal names with an `AssertionError` that names
neither. From deepagents 0.7 on, a middleware named like a default replaces it, even if it is unrelated: a class of your
own called `FilesystemMiddleware` removes every file tool. Of two replacements, only the last survives.

## Example
```python
def remind(text):
    @before_model
    def reminder(state, runtime): ...

    return reminder

create_agent(model, middleware=[remind("Be brief."), remind("Cite sources.")])
```

## Use instead
```python
def remind(name, text):
    @before_model(name=name)
    def reminder(state, runtime): ...

    return reminder
```
"""

from collections.abc import Iterator, Sequence

from stacklint import Agent, Finding, Middleware, Severity, Snapshot, View, rule

_RENAME = "rename it, or give it its own `name`"


@rule(Severity.ERROR, needs=View.DECLARED)
def middleware_name_collision(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    refused = snapshot.crash is not None and "duplicate middleware" in snapshot.crash.message
    for first, second in _namesakes(
        agent.declared.middleware if agent.assembled or not agent.middleware else agent.middleware
    ):
        if agent.assembled and agent.layer(first.name) is None:
            continue  # A profile excludes both.
        yield _duplicate(first, second, agent, refused)
    for layer in agent.middleware if agent.assembled else ():
        if layer.replaced and not layer.replaced.related and not _is_named_on_purpose(layer):
            yield Finding(
                f"`{layer.name}` has the name of a default middleware, and silently replaces it",
                at=(layer.definition or layer.place).labelled("this does not extend the default"),
                related=[layer.listed_at.labelled("the default is dropped for it")],
                help=_RENAME,
                subject=layer.name,
            )


def _is_named_on_purpose(layer: Middleware) -> bool:
    """Whether the layer's name is not simply that of its class, or of its decorated function."""
    functions = (hook.function.name for hook in layer.hooks if hook.decorator and hook.function)
    return next(functions, layer.lineage[0]) != layer.name


def _namesakes(stack: Sequence[Middleware]) -> Iterator[tuple[Middleware, Middleware]]:
    """Pairs of equal names, with the user's own second."""
    seen: dict[str, Middleware] = {}
    for layer in stack:
        if other := seen.get(layer.name):
            yield (layer, other) if layer.origin == "default" else (other, layer)
        seen[layer.name] = layer


def _duplicate(first: Middleware, second: Middleware, agent: Agent, refused: bool) -> Finding:
    related = [second.definition.labelled("the name comes from here")] if second.definition else []
    if first.origin == "default":
        label, advice = "deepagents adds one itself", "remove yours, or pass a subclass and exclude the default"
    else:
        related.append(first.listed_at.labelled("the first"))
        label, advice = "the second", "remove one" if first.identity == second.identity else _RENAME
    consequence = "only the last is kept" if agent.assembled else "the agent cannot be built"
    return Finding(
        f"two middleware are named `{second.name}`, so {consequence}",
        at=second.listed_at.labelled(label),
        related=related,
        help=advice,
        subject=second.name,
        explains_crash=refused and not agent.assembled,
    )
