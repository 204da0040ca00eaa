"""A target that fails still has source. This adds what that shows, and changes nothing about the failure."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from stacklint.inputs.stamps import stamp
from stacklint.job import Job
from stacklint.snapshot import Agent, Crash, Fact, Place, Problem, Snapshot, Source
from stacklint.snapshot.agent import AgentKind
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.middleware import written_middleware
from stacklint.syntax.scopes import all_statements, imported_name
from stacklint.targets.langgraph_config import module_file

MAX_FILES = 500
_SHOWN_BY_SOURCE = (Fact.MIDDLEWARE, Fact.REPLACEMENTS, Fact.HOOK_SIGNATURES, Fact.REQUEST)
"""The facts that source alone can give. Of `REQUEST`, a rule learns only that no probe met an obstacle."""


def with_unrun_code(snapshot: Snapshot, job: Job) -> Snapshot:
    if job.path is None or job.profile_of is not None:
        return snapshot
    imported = imported_sources(job.path, job.module or Path(job.path).stem, job.paths, snapshot.sources)
    sources = snapshot.sources | {source.path: source for source in imported}
    seen = {_key(layer.definition) for agent in snapshot.agents if agent.assembled for layer in agent.middleware}
    kind: AgentKind = "deep" if any("create_deep_agent" in each.text for each in sources.values()) else "plain"
    unknown = {fact: Problem("the agent was not built") for fact in Fact if fact not in _SHOWN_BY_SOURCE}
    holders = tuple(
        Agent(("",), kind, layer.place, 0, assembled=True, middleware=(layer,), unknown=unknown)
        for layer in written_middleware(sources)
        if _key(layer.definition) not in seen
    )
    crashes = tuple(crash for each in sources.values() for crash in _failing_imports(each, snapshot.unrun.exports))
    return replace(
        snapshot,
        sources=sources,
        inputs={path: stamp(path) for path in sources} | snapshot.inputs,
        unrun=replace(snapshot.unrun, holders=holders, crashes=crashes),
    )


def _key(definition: Place | None) -> tuple[str, str] | None:
    return (definition.sites[0].path, definition.qualname) if definition else None


def imported_sources(path: str, module: str, folders: list[str], loaded: Mapping[str, Source]) -> Iterator[Source]:
    """A file, and the project's modules that it imports, directly or not. Each has its dotted name."""
    found: set[str] = set()
    pending, tried = [(path, module)], set()
    while pending and len(found) < MAX_FILES:
        path, module = pending.pop(0)
        if path in found:
            continue
        try:
            source = replace(known, module=module) if (known := loaded.get(path)) else read_source(path, module)
        except UnreadableSource:
            continue
        found.add(path)
        yield source
        for name in dict.fromkeys(_imported_modules(source)):
            if name not in tried and (file := module_file(name, tuple(map(Path, folders)))):
                pending.append((str(file), name))
            tried.add(name)


def _imported_modules(source: Source) -> Iterator[str]:
    for node in all_statements(source.tree) if source.tree else ():
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            parts = (alias.name if isinstance(node, ast.Import) else imported_name(source, alias)).split(".")
            yield from (".".join(parts[:length]) for length in range(1, len(parts) + 1))


def _failing_imports(source: Source, exports: Mapping[str, tuple[str, ...]]) -> Iterator[Crash]:
    """The top-level imports that must fail. One under `try` or `if` may be meant for another release."""
    for statement in source.tree.body if source.tree else ():
        if not isinstance(statement, ast.ImportFrom) or statement.level or not statement.module:
            continue
        place, parts = Place("call", (source.site_of(statement),)), statement.module.split(".")
        wanted = [("ModuleNotFoundError", ".".join(parts[:at]), parts[at]) for at in range(1, len(parts))]
        wanted += [("ImportError", statement.module, alias.name) for alias in statement.names if alias.name != "*"]
        for error, module, name in wanted:
            if module in exports and name not in exports[module]:
                yield Crash(error, "", place, missing_name=name, missing_from=module)
