"""The shell and the file tools disagree about where a file is.

## Why it matters
In virtual mode the file tools take `/scripts/totals.sh` to start at the backend's root. The shell takes it to start at
the root of the machine, and finds nothing. So a command in the prompt or in a skill fails, although the model can read
the script. `ShellToolMiddleware` has the same trouble with every file if it works in another folder than the file
tools: by default, that is a temporary one.

## Example
```python
backend = LocalShellBackend(root_dir="workspace", virtual_mode=True)
create_deep_agent(model, backend=backend, system_prompt="Run `sh /scripts/totals.sh`.")
```

## Use instead
```python
create_deep_agent(model, backend=backend, system_prompt="Run `sh scripts/totals.sh`.")
```
"""

import os
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Severity, Snapshot, Unsure, rule
from stacklint.kit import Excuse, code_of, shortened
from stacklint.kit.queries.agents import unread_documents
from stacklint.snapshot import FILE_TOOLS
from stacklint.snapshot.catalogue import SHELL_TOOL

_PROGRAMS = r"python[\d.]*|(?:ba|z)?sh|node|uv run|uvx|npx|ruby|perl|Rscript|pytest|pip3? install|sqlite3|jq|awk|sed|cd"
_WORDS_TOO = r"cat|source|head|tail|wc|sort|cp|mv|chmod|make|java|go run|psql|unzip|tar"
"""Programs that are ordinary words too, and so count only in code."""
_ARGUMENT = r"""(?:-[\w=-]+|[\w.-]*[/.][\w./-]*|'[^']*'|"[^"]*"|[<>|])"""
_IN_CODE = re.compile(rf"(?:^|[|;&(]|\$ )\s*(?:\w+=\S+\s+)*(?:{_PROGRAMS}|{_WORDS_TOO})\s[^#]*$")
_IN_PROSE = re.compile(rf"""(?<![\w./-])(?:{_PROGRAMS})(?:\s+{_ARGUMENT})*\s+["']?$""")
_ORDERED = re.compile(r"\b(?:run|running|execute|executing)(?: the)?(?: script| command)?:?\s+[`'\"]?$", re.IGNORECASE)
_FORBIDDEN = re.compile(r"(?:\b(?:not|never|avoid|instead of|rather than|wrong)\b|n't\b)[^.;,]*$", re.IGNORECASE)
_SHELL_FENCES = ("bash", "sh", "shell", "console", "zsh")


@rule(Severity.WARNING)
def shell_path_mismatch(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    shells = [layer for layer in agent.layers_of("ShellToolMiddleware") if _is_offered(agent, layer)]
    for shell in shells:
        yield from _other_folder(agent, shell)
    backend = agent.backend and (agent.backend.default or agent.backend)
    has_execute = backend and backend.kind == "shell" and SHELL_TOOL in agent.offered_tools
    if not (shells or has_execute):
        return
    yield from unread_documents(agent)
    excuse = _rewriting(agent, snapshot) if agent.context.virtual_paths else None
    if backend and not shells and backend.class_name != "LocalShellBackend":
        excuse = Excuse(f"`{backend.class_name}` may translate the paths in a command", backend.place)
    texts = [(agent.declared.system_prompt or "", agent.place.argument("system_prompt"), "")]
    texts += [(document.text, document.place, document.path) for document in agent.context.documents]
    for text, place, file in texts:
        for path, line in dict(_paths_in_commands(text, agent.context.virtual_paths)).items():
            if excuse:
                yield from excuse.doubts
                return
            folder = shells[0].options.folder if shells else backend and backend.root
            real = agent.context.virtual_paths[path]
            usable = os.path.relpath(real, folder) if folder and real.startswith(folder) else real
            yield Finding(
                f"a command in {f'`{file}`' if file else 'the prompt'} has `{path}`, which the shell cannot find",
                at=place.labelled("loaded from here") if file else place.text(path).labelled("a virtual path"),
                notes=[
                    f"{file or 'the prompt'}: {shortened(line.strip(), 120)}",
                    "only the file tools start `/` at the root",
                ],
                help=f"write `{usable}` in the command",
                subject=path,
            )


def _is_offered(agent: Agent, layer: Middleware) -> bool:
    return any(agent.supplier_of(name) == layer for name in agent.offered_tools)


def _rewriting(agent: Agent, snapshot: Snapshot) -> Excuse | None:
    for layer in agent.user_middleware:
        bodies = code_of(layer.definition, snapshot) if "wrap_tool_call" in layer.events else []
        words = {word for body in bodies for value in body.walk() for word in (*value.strings(), value.called())}
        if "command" in words and not words.isdisjoint({"replace", "sub"}):
            return Excuse(f"`{layer.name}` may translate the paths in a command", layer.definition or layer.place)
    return None


def _paths_in_commands(text: str, paths: dict[str, str]) -> Iterator[tuple[str, str]]:
    fence = None
    for line in text.split("\n"):
        if line.lstrip().startswith("```"):
            fence = line.strip().strip("`").lower() if fence is None else None
            continue
        for path in (path for path in paths if path in line):
            for match in re.finditer(rf"(?<![\w./:~$}}-]){re.escape(path)}(?![\w-]|[./]\w)", line):
                if _is_in_a_command(line[: match.start()], fence):
                    yield path, line


def _is_in_a_command(before: str, fence: str | None) -> bool:
    if _FORBIDDEN.search(before.rpartition("`")[0] if before.count("`") % 2 else before):
        return False
    if fence in _SHELL_FENCES:
        return "#" not in before
    code = before.rpartition("`")[2] if before.count("`") % 2 else before if fence == "" else None
    if code is not None and (_IN_CODE.search(code) or _ORDERED.search(before.removesuffix(code))):
        return not re.match(r"(ls|glob|grep|\w+_file)\b", code)
    return not fence and bool(_IN_PROSE.search(before) or _ORDERED.search(before))


def _other_folder(agent: Agent, shell: Middleware) -> Iterator[Finding]:
    has_file_tools = any(name in agent.offered_tools for names in FILE_TOOLS.values() for name in names)
    backends = agent.backend.leaves() if agent.backend and has_file_tools else []
    # Real paths lead both to the same file, and a sandbox may be where the shell runs.
    if any(each.kind in ("sandbox", "other") or each.virtual_mode is False or each.root == "/" for each in backends):
        return
    places = {each.root and os.path.realpath(each.root): (each.label, each.place) for each in reversed(backends)}
    for layer in agent.middleware:
        if layer.options.folder and not layer.is_a("ShellToolMiddleware"):
            places[layer.options.folder] = (f"the folder {layer.options.folder}", layer.place)
    if not places or (shell.options.folder and shell.options.folder in places):
        return
    label, place = list(places.values())[-1]
    yield Finding(
        f"`{shell.name}` works in another place than the file tools",
        at=shell.place.argument("workspace_root", 0).labelled("the shell"),
        related=[place.labelled("the file tools")],
        notes=[f"the shell is in {shell.options.folder or 'a temporary folder'}, and the files are in {label}"],
        help="give both one folder: `workspace_root` for the shell, and `root_dir` for a `FilesystemBackend`",
    )
