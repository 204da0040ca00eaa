"""From what a run saw to the targets, the tables and the recipes that `init` writes."""

import ast
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from stacklint.init.factories import Draft, draft_for, draft_of
from stacklint.init.index import Index
from stacklint.init.literals import is_secret_name, looks_secret
from stacklint.init.recipe import STAND_IN, Recipe
from stacklint.init.signatures import parameters_of
from stacklint.init.stand_ins import StandIns, command_line, is_built_at_import
from stacklint.paths import shown
from stacklint.settings import SETTINGS_FILE, Project, file_patterns
from stacklint.snapshot import Agent, Snapshot
from stacklint.syntax.blanks import DRIVER_FILE, is_driver
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.values import Value
from stacklint.targets.discovery import Target
from stacklint.targets.langgraph_config import FILE_NAME
from stacklint.targets.tables import settings_key

ESSENTIAL = ("model", "tools", "system_prompt", "middleware", "subagents")
"""An agent is real if none of these arguments is made up."""

ROOT_MARKERS = (SETTINGS_FILE, FILE_NAME, "setup.py", "requirements.txt", ".git")

_UNLOADABLE = ("ModuleNotFoundError", "ImportError", "SyntaxError")
_TO_BE_REPLACED = re.compile(r"your|change|replace|example|xxx|todo|[<$]", re.IGNORECASE)


def is_unloadable(snapshot: Snapshot) -> bool:
    """No driver would help: the environment lacks a package, or the file is broken."""
    return snapshot.crash is not None and snapshot.crash.type in _UNLOADABLE


def unseen_sites(index: Index, project: Project, snapshots: Sequence[Snapshot]) -> list[Value]:
    """The project's calls of a constructor that these targets did not build, and that the settings do not leave out."""
    seen = {(site.path, site.end) for each in snapshots for agent in each.agents for site in agent.place.sites}
    excluded = file_patterns("exclude", project.settings.exclude)
    return [
        site
        for site in index.construction_sites()
        if (site.source.path, site.source.site_of(site.node).end) not in seen
        and not excluded.match_file(os.path.relpath(site.source.path, project.folder))
        and not any(project.at(above) for above in Path(site.source.path).parents if project.folder in above.parents)
    ]


def built_functions(index: Index, snapshots: Sequence[Snapshot]) -> set[ast.AST]:
    """The functions in which these targets called a constructor. Another call in one is on another branch."""
    calls = (index.at(site) for each in snapshots for agent in each.agents for site in agent.place.sites[:1])
    return {each.body.node for each in calls if each and isinstance(each.body.node, FunctionNode)}


def plans_for(
    index: Index, project: Project, targets: Sequence[Target], snapshots: Sequence[Snapshot], *, is_named: bool
) -> list["Plan"]:
    """One for each project root, since a driver runs in the folder and the environment of the root that holds it."""
    found = {target.label: target for target in targets}
    by_root: dict[Path, list[Snapshot]] = defaultdict(list)
    for snapshot in snapshots:
        location = None if snapshot.settings_file else found[snapshot.target].location
        by_root[_root_of(location, project)].append(snapshot)
    unseen = [] if is_named else unseen_sites(index, project, snapshots)
    plans = []
    for root in dict.fromkeys([*by_root, *(_root_of(Path(site.source.path), project) for site in unseen)]):
        inner = index if root == index.folder else Index(root, by_root[root])
        plans.append(plan := Plan(inner, project, targets, is_named=is_named))
        for snapshot in by_root[root]:
            plan.add_snapshot(snapshot)
        sites = unseen_sites(inner, project, snapshots) if unseen else []
        plan.add_unseen([site for site in sites if _root_of(Path(site.source.path), project) == root], snapshots)
        if not is_named:
            plan.drop_parts()
    return plans


def _root_of(file: Path | str | None, project: Project) -> Path:
    """A package is none, since its modules are named from the folder above it."""
    inside = (each for each in (file.parents if isinstance(file, Path) else ()) if project.folder in each.parents)
    roots = (each for each in inside if any((each / marker).exists() for marker in ROOT_MARKERS))
    return next((each for each in roots if not (each / "__init__.py").exists()), project.folder)


class Plan:
    def __init__(self, index: Index, project: Project, targets: Sequence[Target], *, is_named: bool = False) -> None:
        """`is_named` if the user gave the targets. Only then is anything added to a driver that exists."""
        self._index, self._project = index, project
        self._found = {target.label: target for target in targets}
        self._drafts: dict[ast.AST, Draft] = {}
        self.targets: list[str] = []
        self.tables: dict[str, dict[str, Any]] = defaultdict(dict)
        """By the key of a target, the settings for it."""
        self.recipes: list[Recipe] = []
        self.steps: list[str] = []
        self.driver = index.folder / DRIVER_FILE
        self.driver_key = self._key(self.driver)
        self._existing = _functions_in(self.driver) if os.path.lexists(self.driver) else {}
        self._is_closed = os.path.lexists(self.driver) and not (is_named and self._existing)
        """Then no recipe is written, so no target and no table may name one."""

    def _key(self, path: Path | str) -> str:
        return Path(os.path.relpath(path, self._project.folder)).as_posix()

    def add_snapshot(self, snapshot: Snapshot) -> None:
        target = self._found[snapshot.target]
        if snapshot.settings_file:
            self._list(self._key(Path(snapshot.settings_file).parent))
            return
        if target.error:
            return
        drafts = {root.route: self._draft(target, snapshot, root) for root in snapshot.roots}
        kept = [root for root in snapshot.roots if not drafts[root.route]]
        named = None if snapshot.roots else self._draft_of_named(target, snapshot)
        for draft in filter(None, [*drafts.values(), named]):
            self._drive(draft, snapshot)
        # A mere caller that cannot be run is passed over by a search, and would fail every run as a target.
        is_broken = is_unloadable(snapshot) and not (
            target.is_incidental and target.factories.called and not self._builds(target)
        )
        has_graph = bool(snapshot.graphs) and len(kept) == len(snapshot.roots)
        if kept or has_graph or target.server or is_broken or not (snapshot.roots or named or target.is_incidental):
            is_whole = len(kept) == len(snapshot.roots) and not snapshot.repeated and not snapshot.unreached
            is_whole |= has_graph
            self._keep(target, snapshot, [] if is_whole or target.name else kept)
        elif snapshot.crash and is_unloadable(snapshot):
            self.steps.append(f"{shown(str(target.location))} is left out of `targets`: {snapshot.crash.message}")

    def add_unseen(self, sites: Sequence[Value], snapshots: Sequence[Snapshot]) -> None:
        """`targets` ends the search of the folder, so each site needs some target that answers for it."""
        tried = built_functions(self._index, snapshots)
        broken = {site.path for each in snapshots if is_unloadable(each) for site in each.sites or ()}
        for site in sites:
            if site.body.node in tried or site.source.path in broken:
                continue
            if not self._is_closed and (draft := draft_for(self._index, [site], is_clear=False)):
                self._drive(draft, None)
            else:
                self._list(self._key(site.source.path))

    def drop_parts(self) -> None:
        """A subagent's factory gets its real arguments from the main agent's, so nobody should fill its blanks."""
        for draft in list(self._drafts.values()):
            recipe = draft.recipe
            if recipe in self.recipes and draft.site and recipe.blanks_behind(*recipe.results):
                callers = self._index.callers_above([draft.factory])
                if any(node in callers and other.site is not draft.site for node, other in self._drafts.items()):
                    del self._drafts[draft.factory.node]
                    self.recipes.remove(recipe)
                    self.targets.remove(f"{self.driver_key}:{recipe.name}")

    def _builds(self, target: Target) -> bool:
        return any(site.source.path == str(target.location) for site in self._index.construction_sites())

    def _draft(self, target: Target, snapshot: Snapshot, root: Agent) -> Draft | None:
        """Only for an agent that lacks arguments. A served one stays a target, and so gets what the server gives."""
        lacks_arguments = any(each.kind == "argument" and each.place for each in snapshot.assumed)
        if is_driver(str(target.location)):
            return None
        if self._is_closed or target.server or not lacks_arguments or set(ESSENTIAL).isdisjoint(root.assumed):
            return None
        route = [call for site in root.place.sites if (call := self._index.at(site))]
        functions = [getattr(call.body.node, "name", "") for call in route]
        if target.name in functions:  # The user asked for this function, and not for one of its callers.
            route = route[: functions.index(target.name) + 1]
        return draft_for(self._index, route, is_clear=all(each.kind != "result" for each in snapshot.assumed))

    def _draft_of_named(self, target: Target, snapshot: Snapshot) -> Draft | None:
        source = self._index.code.sources.get(str(target.location))
        if self._is_closed or not target.name or target.server or is_unloadable(snapshot) or not source:
            return None
        factory = self._index.defined_by(self._index.code.named(f"{source.module}.{target.name}"))
        is_lacking = factory and any(each.is_required for each in parameters_of(self._index, factory))
        return draft_of(self._index, factory) if factory and is_lacking else None

    def _drive(self, draft: Draft, snapshot: Snapshot | None) -> None:
        if self._drafts.setdefault(draft.factory.node, draft) is not draft:
            return
        recipe = draft.recipe
        calls = recipe.summary.rpartition(":")[0]  # Its line may have moved.
        if name := next((name for name, summary in self._existing.items() if summary.startswith(f"{calls}:")), None):
            self._list(f"{self.driver_key}:{name}")
            return
        table = self.tables[self.driver_key]
        if snapshot:
            StandIns(self._index, snapshot, recipe).add()
            _merge(table, "env", _example_variables(snapshot))
        self._add(recipe)
        self._list(f"{self.driver_key}:{recipe.name}")
        modules = {each.module for name, each in recipe.imports.items() if name in recipe.used_names}
        if paths := sorted({*table.get("paths", ()), *map(self._key, self._index.import_folders(modules))}):
            table["paths"] = paths

    def _keep(self, target: Target, snapshot: Snapshot, only: list[Agent]) -> None:
        """With `only`, the file's other agents are left to the targets that see them better."""
        key = settings_key(target, self._project)
        names = [target.script] if target.script else [self._name_of(root, str(target.location)) for root in only]
        for each in [f"{key}:{name}" for name in names] if names and all(names) else [self._listing(target) or key]:
            self._list(each)
        _merge(self.tables[key], "env", _example_variables(snapshot))
        stem = target.name or Path(str(target.location)).stem
        recipe = Recipe(
            f"Supplies what {key} needs to run offline.", re.sub(r"\W", "_", f"stand_ins_for_{stem}", flags=re.A)
        )
        is_early = is_built_at_import(self._index, snapshot)
        StandIns(self._index, snapshot, recipe, is_early=is_early).add()
        recipe.command_line = command_line(self._index, snapshot)
        if (recipe.stand_ins or recipe.command_line) and not self._is_closed and recipe.name not in self._existing:
            self._add(recipe)
            code = f"from {Path(DRIVER_FILE).stem} import {recipe.name}; {recipe.name}()"
            self.tables[key] |= {
                "paths": [self._key(self._index.folder)],
                "before-import" if is_early else "setup": code,
            }

    def _listing(self, target: Target) -> str | None:
        """The `langgraph.json` that lists the target, if all its graphs are wanted."""
        server, found = target.server, {(each.location, each.name) for each in self._found.values()}
        is_whole = server and all((graph.location, graph.name) in found for graph in server.graphs)
        file = server.folder / FILE_NAME if server and is_whole else None
        return self._key(file) if file and file.is_file() else None

    def _name_of(self, root: Agent, path: str) -> str | None:
        """The variable that holds the agent, or the function that gives it."""
        call = next((self._index.at(site) for site in root.place.sites[-1:] if site.path == path), None)
        if call is None or not (tree := call.source.tree):
            return None
        if isinstance(function := call.body.node, FunctionNode):
            return function.name if function in tree.body else None
        match call.parent:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                return name if call.parent in tree.body else None
        return None

    def _add(self, recipe: Recipe) -> None:
        taken = {STAND_IN, *self._existing, *(each.name for each in self.recipes)}
        names: Iterator[str] = (f"{recipe.name}_{number}" for number in itertools.count(2))
        recipe.name = next(name for name in itertools.chain([recipe.name], names) if name not in taken)
        self.recipes.append(recipe)

    def _list(self, target: str) -> None:
        if target not in self.targets:
            self.targets.append(target)


def _functions_in(driver: Path) -> dict[str, str]:
    """Each with its docstring. Empty if the file cannot be read or parsed."""
    try:
        nodes = read_source(str(driver)).nodes
    except UnreadableSource:
        return {}
    return {node.name: ast.get_docstring(node) or "" for node in nodes if isinstance(node, FunctionNode)}


def _merge(table: dict[str, Any], key: str, values: dict[str, str]) -> None:
    if values:
        table[key] = table.get(key, {}) | values


def _example_variables(snapshot: Snapshot) -> dict[str, str]:
    """The values that the project's example files give, unless they may be secrets or ask to be replaced."""
    return {
        each.name: each.text
        for each in snapshot.assumed
        if each.kind == "variable" and each.text and each.detail.startswith("from ")
        if not (is_secret_name(each.name) or looks_secret(each.text) or _TO_BE_REPLACED.search(each.text))
    }
