"""The approval gates and the file permissions that are really in force."""

import os
import typing
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from langchain.agents.middleware import human_in_the_loop

from stacklint.snapshot import Fact, Place
from stacklint.snapshot.catalogue import SHELL_TOOL
from stacklint.snapshot.checkpointer import Checkpointer
from stacklint.snapshot.safety import Gate, HostShell, Safety, Vocabulary
from stacklint.worker.describe.backends.backend import file_backend, kind_of
from stacklint.worker.describe.backends.mounts import Mounts
from stacklint.worker.describe.permissions.escapes import effective_permissions, file_tools, restrictions
from stacklint.worker.describe.permissions.notable_files import denied_results, env_file
from stacklint.worker.describe.permissions.patterns import try_patterns
from stacklint.worker.describe.permissions.policy import known_modes, known_operations, word, words
from stacklint.worker.describe.stack.guards import guards
from stacklint.worker.describe.values import names_in, only_raises, override_of
from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a, library_base
from stacklint.worker.library.unknowns import reading
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.creations import creation_of, place_of
from stacklint.worker.spy.tree import LiveAgent


def describe_safety(agent: LiveAgent) -> Safety:
    safety = Safety()
    with reading(agent, Fact.GATES):
        layers = agent.layers_of("HumanInTheLoopMiddleware")
        gates = tuple(gate for layer in layers for gate in _gates(agent, layer))
        safety = replace(safety, gates=gates, vocabulary=_gate_vocabulary())
    with reading(agent, Fact.GUARDS):
        safety = replace(safety, guards=tuple(guards(agent)))
    with reading(agent, Fact.CHECKPOINTER):
        saver = describe_checkpointer(agent.graph.checkpointer, agent.place.argument("checkpointer"))
        safety = replace(safety, checkpointer=saver)
    with reading(agent, Fact.HOST_SHELLS):
        safety = replace(safety, shells=tuple(_shells(agent, Mounts(file_backend(agent)))))
    with reading(agent, Fact.BACKEND):
        safety = replace(safety, roots_over_home=_roots_over_home(Mounts(file_backend(agent))))
    with reading(agent, Fact.PERMISSIONS):
        policy = effective_permissions(agent)
        if policy.permissions:  # Otherwise deepagents may or may not be loaded, which must not show in the result.
            vocabulary = replace(safety.vocabulary, operations=known_operations(), modes=known_modes())
            safety = replace(safety, permissions=policy.permissions, vocabulary=vocabulary)
        with reading(agent, Fact.PERMISSION_PATTERNS):
            trials = tuple(try_patterns(policy, Mounts(file_backend(agent))))
            safety = replace(
                safety, trials=trials, restrictions=tuple(restrictions(agent)), file_tools=file_tools(agent)
            )
            safety = replace(safety, env_file=env_file(agent, policy), denied_results=denied_results(agent, policy))
    return safety


def _gates(agent: LiveAgent, layer: Any) -> Iterator[Gate]:
    creation = creation_of(layer)
    in_middleware = agent.kind == "plain" or any(layer is own for own in _passed_middleware(agent))
    mapping = place_of(layer, agent.place).argument("interrupt_on") if in_middleware else agent.argument("interrupt_on")
    # The middleware drops the entries that are `False`.
    given = creation.arguments.get("interrupt_on") if creation else None
    for tool in {**(given if isinstance(given, dict) else {}), **layer.interrupt_on}:
        config = layer.interrupt_on.get(tool, {})
        yield Gate(
            word(tool),
            bool(config),
            mapping,
            words(config.get("allowed_decisions")),
            conditional=config.get("when") is not None,
            generated=str(getattr(config.get("when"), "__module__", "")).startswith("deepagents."),
            in_middleware=in_middleware,
            keys=words(list(config)),
            per_call=getattr(layer, "interrupt_mode", None) == "per_call",  # Older releases have no modes.
        )


def _passed_middleware(agent: LiveAgent) -> list[Any]:
    """What the user gave the agent, gave the parent that it forks, or put in its profile."""
    owners = [agent, agent.parent] if agent.parent else [agent]
    passed = [layer for owner in owners for layer in owner.declared.get("middleware") or ()]
    return [*passed, *(agent.deep.from_profile if agent.deep else ())]


def _shells(agent: LiveAgent, mounts: Mounts) -> Iterator[HostShell]:
    backend = mounts.holder("/").backend
    if kind_of(backend) == "shell":
        execute = type(backend).execute
        override = override_of(SHELL_TOOL, execute) if definition_of(execute) else None
        yield HostShell(SHELL_TOOL, type(backend).__name__, place_of(backend, agent.argument("backend")), override)
    for layer in agent.middleware:
        if library_base(layer, "ShellToolMiddleware") and is_a(names.EXECUTION_POLICY.of(layer), "HostExecutionPolicy"):
            for tool in layer.tools:
                yield HostShell(tool.name, type(layer).__name__, place_of(layer, agent.argument("middleware")))


def _roots_over_home(mounts: Mounts) -> tuple[str, ...]:
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (`Path.home` raises if there is none)
    return tuple(str(mount.backend.cwd) for mount in mounts.on_disk if home.is_relative_to(mount.backend.cwd))


def _gate_vocabulary() -> Vocabulary:
    decisions, config = human_in_the_loop.DecisionType, human_in_the_loop.InterruptOnConfig
    return Vocabulary(typing.get_args(decisions), tuple(config.__annotations__))


def describe_checkpointer(saver: Any, place: Place) -> Checkpointer | None:
    if saver is None or isinstance(saver, bool):
        return None
    kind = type(saver)
    return Checkpointer(
        kind.__name__,
        place,
        has_sync=not any(only_raises(getattr(kind, name, None)) for name in ("get_tuple", "put")),
        has_async=not any(only_raises(getattr(kind, name, None)) for name in ("aget_tuple", "aput")),
        is_bound_to_loop="InvalidStateError" in names_in(getattr(kind, "get_tuple", None)),
    )
