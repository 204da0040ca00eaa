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

from stacklint import Agent, Finding, Severity, rule
from stacklint.kit.queries.entries import bare_string_finding


@rule(Severity.ERROR)
def skills_given_as_str(agent: Agent) -> Iterator[Finding]:
    for bare in agent.context.bare_skills:
        yield bare_string_finding("the skills source", bare, f"the skills in `{bare.text}` never load")
