"""The prompt tells the model to save files to disk, and its files stay in the thread's state.

## Why it matters
Without a `backend`, `write_file` puts a file into the state, and reports success. The model says that it has saved its
work, and nothing is on disk. The hint is not given if the project takes `files` from the state itself, or if the agent
has a tool of its own that may do the saving.

## Example
```python
create_deep_agent(model, system_prompt="Save the pages to disk.")
```

## Use instead
```python
create_deep_agent(model, system_prompt="Save the pages to disk.", backend=FilesystemBackend("site", virtual_mode=True))
```
"""

import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import occurrences
from stacklint.kit.queries.prompts import authored_prompts

_TO_DISK = re.compile(
    r"\b(?:sav|writ|stor|creat|put)\w*\b[^.\n]{0,80}? (?P<where>(?:to|on|onto|in|into) (?:the |your |my |their )?"
    r"(?:(?:local |hard |user's )?(?:disk|drive)|(?:local|real|host|user's) (?:file ?system|machine|computer)))\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:not|never|no|nothing|cannot|without|instead|rather)\b|n['’]t\b", re.IGNORECASE)
_MAY_SAVE = re.compile("sav|writ|export|stor|file|disk|exec|shell|bash|run|download|publish", re.IGNORECASE)


@rule(Severity.INFO, needs=View.SENT)
def files_stay_in_state(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for text in () if agent.automatic else authored_prompts(agent, snapshot):
        order = _TO_DISK.search(text.text)
        if order is None or _NEGATION.search(text.line_at(order.start())[1]):
            continue
        if agent.backend is None or agent.keeps_files or "write_file" not in agent.offered_tools:
            return
        tools = (f"{tool.name} {tool.description}" for below in agent.walk() for tool in below.user_tools)
        if snapshot.tools_unknown or any(map(_MAY_SAVE.search, tools)) or any(occurrences(snapshot, "files")):
            return
        yield Finding(
            "the prompt asks for files on disk, but `write_file` keeps them in the thread's state",
            at=agent.backend.place.labelled("its backend never writes to the disk"),
            related=[text.place_of(order["where"], "asked for here")],
            help="pass `backend=FilesystemBackend(root_dir=..., virtual_mode=True)`",
        )
        return
