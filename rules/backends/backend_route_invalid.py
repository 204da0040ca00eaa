"""A route of a `CompositeBackend` does not take the files that it was meant for.

## Why it matters
A route is a plain prefix of an absolute path. `memories/` and `/memories/**` match nothing, so those files go to
the default backend, and usually vanish with the thread. Before deepagents 0.7.29, `/memories` without its last slash
made `ls` list `/memorie/a.md`, which cannot be read.

A route strips its prefix and passes on an absolute path. A disk backend that is not in virtual mode takes that for
a path on your machine, and ignores its `root_dir`.

## Example
```python
CompositeBackend(StateBackend(), {"memories/": store, "/docs/": FilesystemBackend("docs", virtual_mode=False)})
```

## Use instead
```python
CompositeBackend(StateBackend(), {"/memories/": store, "/docs/": FilesystemBackend("docs", virtual_mode=True)})
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule
from stacklint.snapshot import Backend
from stacklint.snapshot.backend import plain_prefix


@rule(Severity.ERROR)
def backend_route_invalid(agent: Agent) -> Iterator[Finding]:
    for composite in agent.backends:
        for prefix, routed in composite.routes.items():
            if composite.is_broken_route(prefix):
                yield _bad_prefix(prefix, composite)
            yield from _ignored_root(prefix, routed, composite)


def _bad_prefix(prefix: str, composite: Backend) -> Finding:
    meant, default = plain_prefix(prefix), composite.default
    if meant not in (prefix, f"{prefix}/"):
        message = f"the route `{prefix}` matches no file"
        cause = "a route is a plain prefix, not a pattern" if "*" in prefix else "the file tools use absolute paths"
        notes = [cause, *([f"files under `{meant}` go to {default.label} instead"] if default else [])]
    else:
        message = f"the route `{prefix}` lists its files under a wrong name"
        notes = [f"`ls` gives `{composite.garbled_routes[prefix]}` for `{meant}a.md`"]
    return Finding(
        message,
        at=composite.place.argument("routes").key(prefix).text(prefix).labelled("this prefix"),
        notes=notes,
        help=f"write it as `{meant}`",
        subject=prefix,
    )


def _ignored_root(prefix: str, routed: Backend, composite: Backend) -> Iterator[Finding]:
    while routed.default:
        routed = routed.default
    if routed.ignores_root:
        yield Finding(
            f"the route `{prefix}` leads to the root of this machine, not to its `root_dir`",
            at=routed.place.argument("virtual_mode").labelled("not in virtual mode"),
            related=[routed.place, composite.place.argument("routes").key(prefix).labelled("routed here")],
            notes=[f"`{plain_prefix(prefix)}a.md` is taken for /a.md, not for {routed.root}/a.md"],
            help="pass `virtual_mode=True`",
            subject=prefix,
        )
