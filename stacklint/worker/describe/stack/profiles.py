"""Profiles as registered and as resolved."""

import importlib
from collections.abc import Set
from dataclasses import fields, replace
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from stacklint.snapshot import Exclusions, Problem, Profile, Profiles, Registration, Resolution
from stacklint.worker.describe.values import strings
from stacklint.worker.runtime.state import EntryError, current, observed
from stacklint.worker.spy import profiles as spy_profiles
from stacklint.worker.spy.creations import place_of


def describe_profiles() -> Profiles:
    if current.job.profile_of is not None:
        _import_deepagents()
    spy_profiles.require_lookups()
    return Profiles(
        tuple(map(_registration, spy_profiles.registrations)),
        tuple(spy_profiles.lookups),
        {key: describe_profile(profile) for key, profile in spy_profiles.shipped_profiles().items()},
    )


def describe_profile(profile: Any) -> Profile:
    if not hasattr(profile, "excluded_tools"):
        return Profile()
    extra = getattr(profile, "extra_middleware", ())
    subagent = profile.general_purpose_subagent
    settings = {field.name: getattr(subagent, field.name) for field in fields(subagent)} if subagent else {}
    return Profile(
        None if profile.base_system_prompt is None else str(profile.base_system_prompt),
        None if profile.system_prompt_suffix is None else str(profile.system_prompt_suffix),
        {str(tool): str(text) for tool, text in profile.tool_description_overrides.items()},
        _exclusions(profile.excluded_tools),
        _exclusions(profile.excluded_middleware),
        ("<factory>",) if callable(extra) else tuple(str(getattr(layer, "name", layer)) for layer in extra),
        {name: value for name, value in settings.items() if isinstance(value, str | bool)},
    )


def resolve_forms(spec: str, instance: Any) -> tuple[Resolution, ...]:
    """How a model resolves as a string and as an instance, as far as both forms can be had."""
    if not spec and not isinstance(instance, BaseChatModel | str):
        raise EntryError(Problem(f"that name holds a value of type {type(instance).__name__}, not a chat model"))
    if isinstance(instance, str):
        spec, instance = instance, None
    if spec:
        try:
            instance = init_chat_model(spec)
        except Exception as error:
            reason = "its provider package is not installed" if isinstance(error, ImportError) else "it builds no model"
            observed.notes.append(f"only the string is shown, not an instance: {reason}")
    forms = []
    for model, text in ((None, spec), (instance, None)):
        if model is None and not text:
            continue
        if (resolved := spy_profiles.resolve(model, text)) is None:
            raise EntryError(Problem("this interpreter has no deepagents with harness profiles", "see `--python`"))
        if resolved.profile is None:
            raise EntryError(Problem("the matching profiles cannot be merged", "`stacklint check` shows why"))
        form = Resolution("string", resolved.lookup, describe_profile(resolved.profile))
        forms.append(form if text else replace(form, form="instance", class_name=type(model).__name__))
    return tuple(forms)


def _import_deepagents() -> None:
    try:
        importlib.import_module("deepagents")
    except ImportError:
        observed.notes.append("deepagents is not installed for this interpreter")


def _exclusions(value: Any) -> Exclusions:
    return Exclusions(type(value).__name__, strings(value), isinstance(value, Set))


def _registration(entry: spy_profiles.Registered) -> Registration:
    profile = describe_profile(entry.profile)
    if type(entry.profile).__name__ == "HarnessProfileConfig":
        # The library turns this one field of a config into a set itself.
        profile = replace(profile, excluded_middleware=_exclusions(frozenset(entry.profile.excluded_middleware)))
    constructor = place_of(entry.profile, entry.place.argument("profile"))
    return Registration(entry.kind, str(entry.key), entry.order, entry.place, constructor, profile, entry.crashed)
