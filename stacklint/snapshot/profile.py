"""Harness and provider profiles: what was registered, and what each model resolved to."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from stacklint.snapshot.model import Model
from stacklint.snapshot.place import Place

ProfileKind = Literal["harness", "provider"]

OPTIONAL_DEFAULTS = (
    "SummarizationMiddleware",
    "PatchToolCallsMiddleware",
    "AnthropicPromptCachingMiddleware",
    "SkillsMiddleware",
    "MemoryMiddleware",
)
"""The default middleware that a profile may exclude."""


@dataclass(frozen=True)
class Exclusions:
    """The value of `excluded_tools` or `excluded_middleware`."""

    type: str = "frozenset"
    entries: tuple[str, ...] = ()
    """Names and class names. A bare string is one entry."""
    is_set: bool = True


@dataclass(frozen=True)
class Profile:
    base_system_prompt: str | None = None
    system_prompt_suffix: str | None = None
    tool_description_overrides: dict[str, str] = field(default_factory=dict)
    excluded_tools: Exclusions = Exclusions()
    excluded_middleware: Exclusions = Exclusions()
    extra_middleware: tuple[str, ...] = ()
    general_purpose_subagent: dict[str, str | bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Registration:
    """One call of `register_harness_profile` or `register_provider_profile` by the user."""

    kind: ProfileKind
    key: str
    order: int
    """The position in time among all registrations, lookups and builds."""
    call: Place
    constructor: Place
    """Where the profile object was made."""
    profile: Profile = Profile()
    crashed: bool = False

    def field(self, name: str) -> Place:
        return self.constructor.argument(name)

    def fits(self, model: Model | None) -> bool:
        """Whether its key is one that deepagents tries for the model."""
        return model is not None and self.key in model.profile_keys


@dataclass(frozen=True)
class Lookup:
    """One resolution of a profile by deepagents."""

    kind: ProfileKind
    order: int
    keys: tuple[str, ...]
    """Every key that would match, in the order tried."""
    matched: tuple[str, ...]


@dataclass(frozen=True)
class Profiles:
    registrations: tuple[Registration, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    built_in: dict[str, Profile] = field(default_factory=dict)
    """The harness registry as deepagents and its plugins ship it."""

    @property
    def harness(self) -> tuple[Registration, ...]:
        return tuple(entry for entry in self.registrations if entry.kind == "harness")

    @cached_property
    def _by_key(self) -> dict[str, list[Registration]]:
        found: dict[str, list[Registration]] = {}
        for entry in self.registrations:
            found.setdefault(entry.key, []).append(entry)
        return found

    def used(self, registration: Registration) -> bool:
        return any(_feeds(registration, lookup) for lookup in self.lookups)

    def asked_for(self, registration: Registration) -> bool:
        """Whether some lookup tried its key, before or after it was registered."""
        return any(lookup.kind == registration.kind and registration.key in lookup.keys for lookup in self.lookups)

    def behind(self, lookup: Lookup | None) -> tuple[Registration, ...]:
        """The user's registrations that went into a lookup, the one that wins a conflict first."""
        if lookup is None:
            return ()
        under_its_keys = (entry for key in set(lookup.matched) for entry in self._by_key.get(key, ()))
        feeding = (entry for entry in under_its_keys if _feeds(entry, lookup))
        return tuple(sorted(feeding, key=lambda entry: (lookup.matched.index(entry.key), -entry.order)))

    def description_overrides(self, lookup: Lookup | None) -> dict[str, Registration]:
        """Each tool whose description the user overrides in a lookup, with the registration that wins."""
        found: dict[str, Registration] = {}
        for registration in self.behind(lookup):
            for tool in registration.profile.tool_description_overrides:
                found.setdefault(tool, registration)
        return found


def _feeds(registration: Registration, lookup: Lookup) -> bool:
    return (
        registration.kind == lookup.kind
        and registration.key in lookup.matched
        and registration.order < lookup.order
        and not registration.crashed
    )


@dataclass(frozen=True)
class Resolution:
    """The answer of `profile-key` for one form of a model."""

    form: Literal["string", "instance"]
    lookup: Lookup
    profile: Profile
    class_name: str = ""
