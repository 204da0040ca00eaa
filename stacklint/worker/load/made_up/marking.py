"""What is unknown about an agent because of the assumptions that it was built from."""

import hashlib
from dataclasses import replace

from stacklint.snapshot import Agent, Fact, Problem
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.constructors import LISTS, holds_made_up
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.tree import LiveAgent

MAX_NAMED = 3

_FILES = (Fact.BACKEND, Fact.SKILLS, Fact.MEMORY, Fact.HOST_SHELLS, Fact.PERMISSIONS)
_FACTS: dict[str, tuple[Fact, ...]] = {
    "model": (Fact.MODEL, Fact.SUMMARIZERS),
    "checkpointer": (Fact.CHECKPOINTER,),
    "store": (Fact.STORE, Fact.SKILLS, Fact.MEMORY),
    "backend": _FILES,
    "skills": (Fact.SKILLS,),
    "memory": (Fact.MEMORY,),
    "permissions": (Fact.PERMISSIONS,),
    "interrupt_on": (Fact.GATES,),
    "middleware": (Fact.GATES, Fact.STATE_KEYS),
    "state_schema": (Fact.STATE_KEYS,),
}
_ARGUMENT_BEHIND = {
    "SkillsMiddleware": "skills",
    "MemoryMiddleware": "memory",
    "FilesystemMiddleware": "backend",
    "HumanInTheLoopMiddleware": "interrupt_on",
}


def marked(described: Agent, agent: LiveAgent) -> Agent:
    if not assumptions.made:
        return described
    arguments = _assumed_arguments(agent)
    facts = {fact for name in arguments for fact in _FACTS.get(name, ())}
    if agent.call.place.sites in assumptions.known_backend_classes:
        facts -= {Fact.HOST_SHELLS}
    # A step that was passed over may be the one that fetches the files.
    if any(each.kind == "result" for each in assumptions.made):
        entries = {Fact.SKILLS: described.context.skill_sources, Fact.MEMORY: described.context.memory_files}
        facts |= {
            fact for fact, own in entries.items() if any(e.status == "missing" and e.backend.on_disk for e in own)
        }
    unknown = dict.fromkeys(sorted(facts), assumptions_gap())
    return replace(described, assumed=tuple(arguments), unknown=described.unknown | unknown)


def matters_to_agents() -> bool:
    """A variable that no argument of an agent rests on hides nothing."""
    is_untraced = bool(assumptions.blanks) or any(each.kind == "result" for each in assumptions.made)
    return is_untraced or any(assumptions.arguments_at.values())


def has_assumed_tools() -> bool:
    return any(name in LISTS for names in assumptions.arguments_at.values() for name in names)


def assumptions_gap() -> Problem:
    """One for the whole target. Its name changes with the assumptions, so a new one is a new gap."""
    made = list(assumptions.made)
    more = f" and {len(made) - MAX_NAMED} more (see --verbose)" if len(made) > MAX_NAMED else ""
    names = "\0".join(sorted({each.key for each in made}))
    return Problem(
        f"made up {', '.join(map(str, made[:MAX_NAMED]))}{more}",
        "run `stacklint init`, to give real values for what is made up",
        kind="assumed",
        subject=hashlib.sha256(names.encode(errors="replace")).hexdigest()[:6],
    )


def _assumed_arguments(agent: LiveAgent) -> list[str]:
    if agent.kind in ("deep", "plain"):
        found = list(assumptions.arguments_at.get(agent.call.place.sites, ()))
    else:
        found = [name for name, value in agent.declared.items() if name not in LISTS and holds_made_up(value)]
    if agent.parent:
        handed_down = _assumed_arguments(agent.parent)
        inherits = agent.kind == "declarative"
        found += [name for name in handed_down if name in ("checkpointer", "store") or (inherits and name in _FACTS)]
    for layer in agent.middleware:
        if (creation := creation_of(layer)) and creation.direct and holds_made_up(creation.arguments):
            found += [argument for name, argument in _ARGUMENT_BEHIND.items() if is_a(layer, name)]
    return list(dict.fromkeys(found))
