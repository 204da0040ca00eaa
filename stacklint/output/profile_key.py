"""What `stacklint profile-key` prints."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from stacklint.output.terminal import heading, one_line, table
from stacklint.paths import shown
from stacklint.snapshot import Exclusions, Profile, Profiles, Resolution, Snapshot
from stacklint.targets.profile_keys import OwnKey
from stacklint.wording import shortened, to_json

MAX_VALUE = 90
MIN_LIKENESS = 0.8

NearMiss = tuple[OwnKey, str]
"""One of the project's keys, and why its profile is no part of the result."""


def near_misses(snapshot: Snapshot, keys: Sequence[OwnKey]) -> list[NearMiss]:
    tried = {key for form in snapshot.resolutions for key in form.lookup.keys}
    spellings = {*tried, *(key.partition(":")[2] for key in tried), *(form.class_name for form in snapshot.resolutions)}
    missed = []
    for each in keys:
        if each.key is None:
            missed.append((each, f"not seen: only a run can tell the key; pass `--with {each.path}`"))
        elif each.key in tried and not each.is_loaded:
            missed.append((each, f"matches once it is registered; `--with {each.path}` loads that file"))
        elif each.key not in tried and _resembles(each.key, spellings - {""}):
            missed.append((each, "no match: a key must be exactly one of those tried"))
    return missed


def near_misses_json(missed: Sequence[NearMiss]) -> list[dict[str, Any]]:
    return [{"key": each.key, "registered_by": [f"{each.path}:{each.line}"], "reason": why} for each, why in missed]


def _resembles(key: str, spellings: set[str]) -> bool:
    """Apart from case and punctuation, it is close to one, begins one, or names its model under another provider."""
    own, model = _folded(key), _folded(key.partition(":")[2])
    folded = [_folded(spelling) for spelling in spellings]
    is_prefix = bool(model) and any(each.startswith(own) for each in folded)
    return is_prefix or model in folded or bool(difflib.get_close_matches(own, folded, cutoff=MIN_LIKENESS))


def _folded(key: str) -> str:
    return re.sub(r"[\W_]", "", key.casefold())


def render_resolutions(snapshot: Snapshot, missed: Sequence[NearMiss]) -> str:
    forms = snapshot.resolutions
    alike = len({(form.lookup.keys, form.lookup.matched) for form in forms}) == 1
    blocks = []
    for form in forms[:1] if alike else forms:
        title = " or ".join(map(_title, forms if alike else [form]))
        rows = [(key, _verdict(key, form, snapshot.profiles)) for key in form.lookup.keys]
        blocks.append(
            f"{heading(f'As {title}, the keys in the order tried')}\n{table(rows or [('no profile can match',)])}"
        )
        blocks.append(f"{heading('The profile that results')}\n{table(_fields(form.profile).items())}")
    shared = [key for key in forms[0].lookup.keys if all(key in form.lookup.keys for form in forms)]
    if not alike:
        blocks.append(
            "The string and the instance resolve differently" + ("." if shared else ", and no key matches both.")
        )
    if missed:
        near = [(each.key or "?", f"{each.path}:{each.line}", why) for each, why in missed]
        title = "This project's keys that are no part of that profile"
        blocks.append(f"{heading(title)}\n{table(near)}")
    keys = shared[:1] or [form.lookup.keys[0] for form in forms if form.lookup.keys]
    if keys:
        lines = [f"  register_harness_profile({one_line(to_json(key))}, HarnessProfile(...))" for key in keys]
        blocks.append("\n".join([heading("To change it, before the agent is built"), *lines]))
    return "\n\n".join(blocks)


def lookups_json(snapshot: Snapshot) -> list[dict[str, Any]]:
    return [
        {
            "form": form.form,
            "keys": [
                {"key": key, "matched": key in form.lookup.matched, "registered_by": registrars(key, snapshot.profiles)}
                for key in form.lookup.keys
            ],
            "profile": _profile_json(form.profile),
        }
        for form in snapshot.resolutions
    ]


def registry(profiles: Profiles) -> dict[str, list[str]]:
    keys = sorted({*profiles.built_in, *(entry.key for entry in profiles.harness)})
    return {key: registrars(key, profiles) for key in keys}


def render_registry(profiles: Profiles) -> str:
    rows = [(key, ", ".join(who)) for key, who in registry(profiles).items()]
    return f"{heading('Harness profiles')}\n{table(rows, ('key', 'registered by'))}"


def registrars(key: str, profiles: Profiles) -> list[str]:
    sites = [site for entry in profiles.harness if entry.key == key for site in entry.call.sites[:1]]
    return ["deepagents"] * (key in profiles.built_in) + [f"{shown(site.path)}:{site.line}" for site in sites]


def _title(form: Resolution) -> str:
    return "a string" if form.form == "string" else f"an instance of {form.class_name}"


def _verdict(key: str, form: Resolution, profiles: Profiles) -> str:
    who = ", ".join(registrars(key, profiles))
    if key in form.lookup.matched:
        return f"matched, registered by {who}"
    return f"not used, though registered by {who}" if who else "not registered"


def _profile_json(profile: Profile) -> dict[str, Any]:
    exclusions = {name: value.entries for name, value in vars(profile).items() if isinstance(value, Exclusions)}
    return asdict(profile) | exclusions


def _fields(profile: Profile) -> dict[str, str]:
    def brief(value: Any) -> str:
        text = to_json(value)
        size = f" ({len(value):,} characters)" if isinstance(value, str) else ""
        return text if len(text) <= MAX_VALUE else f"{shortened(text, MAX_VALUE)}{size}"

    return {name: brief(value) if value or value == "" else "-" for name, value in _profile_json(profile).items()}
