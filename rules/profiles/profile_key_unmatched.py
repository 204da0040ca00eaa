"""A profile is registered under a key that no model is looked up by.

## Why it matters
Keys are matched exactly, and a miss is not reported: the whole profile is skipped. A string is looked up as written,
and by what stands before its colon. An instance is looked up by its `ls_provider`, so a `ChatOpenAI` is `openai`
whichever server it talks to. `stacklint profile-key MODEL` shows the keys for any model.

Where the environment, a setting or a caller selects the model, a key for another model may serve another run, and the
rule is reported as skipped.

## Example
```python
register_harness_profile("ChatOpenAI", profile)
create_deep_agent(ChatOpenAI(model="gpt-4.1"))
```

## Use instead
```python
register_harness_profile("openai", profile)
create_deep_agent(ChatOpenAI(model="gpt-4.1"))
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, Unsure, rule
from stacklint.kit import Excuse, Value, call_of, last_name, listed, nearest
from stacklint.kit.excuses.excuse import best_of
from stacklint.kit.queries.profiles import for_an_unbuilt_agent
from stacklint.snapshot import Model, Registration


@rule(Severity.WARNING)
def profile_key_unmatched(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if snapshot.failure:  # The agent that would have used it may not have been built.
        return
    profiles = snapshot.profiles
    for registration in profiles.registrations:
        if profiles.used(registration):
            continue
        candidates = [
            (agent, agent.model)
            for agent in snapshot.agents
            if agent.model and _went_without(agent, registration, snapshot)
        ]
        meant = [(agent, model) for agent, model in candidates if _is_aimed_at(registration.key, model)]
        unexplained = [(agent, model) for agent, model in candidates if not _is_selectable(agent, model, snapshot)]
        key, at = registration.key, registration.call.argument("key")
        if not candidates and not _is_a_slip_for_a_provider(key, snapshot):
            continue
        if excuse := _model_not_chosen(key, snapshot):
            yield from excuse.doubts
        elif not candidates:
            yield Unsure(f"`{key}` matched no model, and may be a slip, though another profile applies", at=at)
        elif not (meant or unexplained):
            yield Unsure(f"`{key}` matched no model, but may be for one that another run selects", at=at)
        elif snapshot.unreached and not meant:
            yield for_an_unbuilt_agent(registration, snapshot)
        else:
            yield _finding(registration, *(meant or unexplained)[0])


def _is_selectable(agent: Agent, model: Model, snapshot: Snapshot) -> bool:
    """Whether the model's name comes from outside the source: the environment, a file, a flag or a caller."""
    call = call_of(agent, snapshot)
    given = call.argument("model", 0) if call else None
    if model.from_environment or given is None:
        return model.from_environment
    return any(map(_is_from_outside, given.unfolded(_name_of_model)))


def _name_of_model(value: Value) -> list[Value]:
    """What a helper returns, the name that a model's constructor is given, or the parts of a text."""
    if callee := value.callee():
        return callee.returned
    match value.node:
        case ast.Call() if _makes_a_model(value):
            return list(filter(None, [value.argument("model", 0) or value.argument("model_name")]))
        case ast.JoinedStr(values=parts):
            return [value.at(part.value) for part in parts if isinstance(part, ast.FormattedValue)]
        case ast.IfExp(body=first, orelse=second) | ast.BinOp(left=first, right=second):
            return [value.at(first), value.at(second)]
    return []


def _makes_a_model(call: Value) -> bool:
    return "chat" in call.called().lower()


def _is_from_outside(value: Value) -> bool:
    if isinstance(value.node, ast.Call):
        return not (value.callee() or _makes_a_model(value))
    return not isinstance(value.node, ast.Constant | ast.JoinedStr | ast.IfExp | ast.BinOp)


def _is_a_slip_for_a_provider(key: str, snapshot: Snapshot) -> bool:
    """One provider's name may hold another's, as `azure_openai` does."""
    providers = {agent.model.provider for agent in snapshot.agents if agent.model and agent.profile_lookup}
    named = key.partition(":")[0]
    meant = nearest(named, filter(None, providers))
    return meant is not None and meant != named and meant.partition("_")[0] not in named.split("_")


def _went_without(agent: Agent, registration: Registration, snapshot: Snapshot) -> bool:
    if agent.profile_lookup is None or agent.automatic or agent.model is None:
        return False
    if registration.kind == "provider":
        keys = {entry.key for entry in snapshot.profiles.registrations if entry.kind == "provider"}
        return agent.model.spec is not None and keys.isdisjoint(agent.model.profile_keys)
    if _folded(registration.key) in map(_folded, agent.model.lineage):  # A class name can match nothing, ever.
        return True
    if agent.parent_name and not _is_aimed_at(registration.key, agent.model):
        return False
    return not snapshot.profiles.behind(agent.profile_lookup)


def _is_aimed_at(key: str, model: Model) -> bool:
    """The key is another spelling of this very model, or names the vendor behind its custom endpoint."""
    if model.custom_endpoint and key.lower() == re.split(r"[-/]", model.identifier.lower())[0]:
        return True
    spellings = (model.provider, model.identifier, model.label, f"{model.provider}:{model.identifier}", *model.lineage)
    folded = {_folded(spelling) for spelling in spellings}
    return _folded(key) in folded or _folded(key.partition(":")[2] or key) == _folded(model.identifier)


def _folded(key: str) -> str:
    return re.sub(r"[^a-z0-9]", "", key.lower())


def _finding(registration: Registration, agent: Agent, model: Model) -> Finding:
    keys = model.profile_keys
    if not keys:
        advice = (
            "this release cannot look up a string with several colons: pass a model instance, or upgrade deepagents"
        )
    elif model.spec and ":" not in model.spec and registration.key.partition(":")[0] == model.provider:
        advice = f'write the model as "{model.provider}:{model.spec}", or register under {listed(keys)}'
    else:
        advice = f"register it under {listed(keys, 'or')}"
    form = f"the string {model.spec!r}" if model.spec else f"this {model.class_name}"
    return Finding(
        f"no model is looked up under `{registration.key}`, so this profile is skipped",
        at=registration.call.argument("key").labelled("this key matched nothing"),
        related=[model.place.labelled(f"{form} is looked up as {listed(keys) or 'nothing'}")],
        help=advice,
        agent=agent,
        subject=registration.key,
        fix=_correct_key(registration, model),
    )


def _correct_key(registration: Registration, model: Model) -> Fix | None:
    """The fix is safe for a slip in case or punctuation. A class name or a bare model name leaves the scope open."""
    key, keys = registration.key, model.profile_keys
    respelt = [each for each in keys if _folded(each) == _folded(key)]
    if _folded(key) in map(_folded, model.lineage):
        meant = [each for each in keys if each == model.provider]
    else:
        meant = [
            each for each in keys if ":" in each and _folded(key.partition(":")[2] or key) == _folded(model.identifier)
        ]
    if len(matches := respelt or meant) != 1:
        return None
    fix = Fix(f"register it under `{matches[0]}`", safe=bool(respelt))
    return fix.replace_string(registration.call.argument("key"), key, matches[0])


def _model_not_chosen(key: str, snapshot: Snapshot) -> Excuse | None:
    """An agent is built from a branch or a table that names a model for this key, so another run may use the key."""
    models = [agent.model for agent in snapshot.agents if agent.model]
    chosen = {name for model in models for name in (model.spec, model.identifier, *model.lineage)}
    calls = {call.node: call for agent in snapshot.agents if (call := call_of(agent, snapshot))}
    values = (each for call in calls.values() for each in call.dependencies())
    choices = [each for each in values if _model_for(key, each.node) not in (None, *chosen) and _is_a_choice(each)]
    reason = f"the profile for `{key}` may be for this model, which was not chosen"
    return best_of(Excuse(reason, each.line(), is_certain=_has_key(each, key)) for each in choices)


def _has_key(model: Value, key: str) -> bool:
    """A spec was matched whole. A class must be named for the provider, and be given the key's model."""
    if not isinstance(model.node, ast.Call):
        return True
    provider, _, identifier = key.partition(":")
    is_named = provider.islower() and _folded(last_name(model.node).replace("Chat", "")) == _folded(provider)
    return is_named and (not identifier or any(identifier in each.strings() for each in model.dependencies()))


def _model_for(key: str, node: ast.AST) -> str | None:
    """The spec or the class of a model that is looked up under the key."""
    vendor = key.partition(":")[0].partition("_")[0]
    match node:
        case ast.Constant(value=str() as spec) if ":" in spec and key in (spec, spec.partition(":")[0]):
            return spec
        case ast.Call() if "Chat" in (name := last_name(node)) and vendor in name.lower():
            return name
    return None


def _is_a_choice(value: Value) -> bool:
    if isinstance(value.parent, ast.Dict):
        return value.node in value.parent.values
    # After an early `return`, the rest of a function is a branch too.
    is_branch = any(
        isinstance(above, ast.If | ast.IfExp | ast.Match | ast.BoolOp | ast.Try) for above in value.ancestors()
    )
    return is_branch or len(value.body.returned) > 1
