"""A memory path leads to no file that can be loaded.

## Why it matters
A memory path is a file inside the agent's backend, not on your machine. A missing file is skipped without a word,
so the agent runs without its instructions. A folder, or a file that is not UTF-8, is an error: every run raises.

An agent may create its memory file later. So a missing file is reported only with evidence: a file on disk that
the path is a slip for, or an agent that has no way to write it. Where the agent is given `files` that are not seen to
hold the path, the rule is reported as skipped.

## Example
```python
create_deep_agent(model, memory=["./AGENTS.md"])
```

## Use instead
```python
backend = FilesystemBackend(root_dir=".", virtual_mode=True)
create_deep_agent(model, backend=backend, memory=["/AGENTS.md"])
```
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Excuse
from stacklint.kit.queries.agents import sought_in_state
from stacklint.snapshot.context import MemoryFile

_WRITING = re.compile(r"\b(sav(e|ing)|writ(e|ing)|creat(e|ing)|record|store|append|add|keep|update|remember)", re.I)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


@rule(Severity.WARNING)
def memory_not_found(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    loaded = agent.request.loaded_memory if agent.request else {}
    for file in agent.context.memory_files:
        if file.status == "raises":
            yield Finding(
                f"every run raises, because the memory file `{file.path}` {file.reason}",
                at=file.place.labelled("this cannot be loaded"),
                help=file.advice or "name a UTF-8 text file inside the backend",
                severity=Severity.ERROR,
                subject=file.path,
            )
        elif file.status != "missing" or file.path in loaded or agent.context.is_misrouted(file.path):
            continue
        elif not file.backend.on_disk:
            yield from sought_in_state("the memory file", file, agent, snapshot)
        elif excuse := _written_later(file, agent):
            yield from excuse.doubts
        else:
            yield Finding(
                f"the memory file `{file.path}` does not exist, so the agent runs without it",
                at=file.place.labelled("skipped without a word"),
                related=[file.backend.place.labelled("it is looked up in this backend")],
                notes=[
                    f"it {file.reason}",
                    f"{file.on_host} exists" if file.on_host else "the agent has no tool to create it",
                ],
                help=file.advice or "create the file, or correct the path",
                subject=file.path,
            )


def _written_later(file: MemoryFile, agent: Agent) -> Excuse | None:
    reason = f"`{file.path}` does not exist, but the agent may create it"
    if file.on_host is not None:
        is_told = file.on_host != file.path and _is_told_to_write(file, agent)
        return Excuse(reason, file.place) if is_told else None
    if agent.tools and file.is_search_cut:
        return Excuse(f"{reason}; its backend has too many files to be searched for a namesake", file.place)
    return Excuse(reason, file.place, is_certain="write_file" in agent.tools) if agent.tools else None


def _is_told_to_write(file: MemoryFile, agent: Agent) -> bool:
    folder = str(PurePosixPath(file.path).parent).strip("./")
    name = f"{folder}/" if folder else file.path.lstrip("./")
    texts = (agent.system_prompt, *(document.text for document in agent.context.documents))
    return any(
        name in sentence and _WRITING.search(sentence) for text in texts for sentence in _SENTENCE_END.split(text)
    )
