"""What `stacklint profile-key` prints."""

from dataclasses import asdict
from typing import Any

from stacklint.output.terminal import heading, one_line, table
from stacklint.paths import shown
from stacklint.snapshot import Exclusions, Profile, Profiles, Resolution, Snapshot
from stacklint.wording import shortened, to_json

MAX_VALUE = 90


def render_resolutions(snapshot: Snapshot) -> str:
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
