"""`skills` is one string instead of a list of paths.

## Why it matters
The library iterates over the value, so each character becomes a source. The skills are missing, and the system
prompt lists sources such as `s`, `k` and `i`. `("/skills/")` is a string too: a tuple needs its comma.

## Example
```python
create_deep_agent(model, backend=backend, skills="/skills/")
```

## Use instead
```python
create_deep_agent(model, backend=backend, skills=["/skills/"])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, rule


@rule(Severity.ERROR)
def skills_given_as_str(agent: Agent) -> Iterator[Finding]:
    for bare in agent.context.bare_skills:
        yield Finding(
            f"the skills source is given as the string {bare.text!r}, so each of its characters is taken for a path",
            at=bare.place.labelled("a list of paths belongs here"),
            notes=[f"the skills in `{bare.text}` never load"],
            help=f"pass a list: `[{bare.text!r}]`" if bare.is_one_path else "pass a list, with one item for each path",
            subject=bare.text,
            fix=Fix("wrap the path in a list", safe=bare.is_one_path).to_list(bare.place),
        )
