"""An ignore comment silences nothing.

## Why it matters
A comment that has outlived its finding will hide the next real one on that line, and one with a misspelt rule
hides nothing at all. A comment is judged only when its rule ran, on targets that were fully seen, and when its file
lies within what was checked: another target may need the comment in a module that both import.

## Example
```python
agent = create_deep_agent(model, skills=["/skills/"])  # stacklint: ignore[skills-given-as-str]
```

## Use instead
```python
agent = create_deep_agent(model, skills=["/skills/"])
```
"""

from collections.abc import Iterable

from stacklint import Finding, Severity, Snapshot, rule


@rule(Severity.WARNING)
def unused_ignore(snapshot: Snapshot) -> Iterable[Finding]:
    # No single snapshot can show this fault, so `stacklint.lint.ignores` finds it once the other rules have run.
    return ()
