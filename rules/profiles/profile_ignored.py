"""A profile's key fits the model, but this kind of agent or model never reads it.

## Why it matters
A `ProviderProfile` supplies constructor arguments, so it applies only when deepagents builds the model from a string.
A `HarnessProfile` is read only by `create_deep_agent`. LangChain's `create_agent` knows neither.

## Example
```python
register_provider_profile("openai", ProviderProfile(init_kwargs={"max_retries": 7}))
create_deep_agent(ChatOpenAI(model="gpt-4.1"))
```

## Use instead
```python
register_provider_profile("openai", ProviderProfile(init_kwargs={"max_retries": 7}))
create_deep_agent("openai:gpt-4.1")
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit.queries.profiles import for_an_unbuilt_agent
from stacklint.snapshot import Model, Registration


@rule(Severity.WARNING, supersedes=["profile-key-unmatched"])
def profile_ignored(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if snapshot.failure:
        return
    for registration in snapshot.profiles.registrations:
        if snapshot.profiles.asked_for(registration):
            continue
        agent = next((agent for agent in snapshot.agents if registration.fits(agent.model)), None)
        if agent and snapshot.unreached:
            yield for_an_unbuilt_agent(registration, snapshot)
        elif agent and agent.model:
            yield _finding(registration, agent, agent.model)


def _finding(registration: Registration, agent: Agent, model: Model) -> Finding:
    if agent.kind == "plain":
        culprit, advice = agent.place.labelled("`create_agent` reads no profile"), "build it with `create_deep_agent`"
    else:
        culprit = model.place.labelled("this model is already built")
        advice = f'pass the string "{model.label}", or give the settings to the constructor'
    return Finding(
        f"the {registration.kind} profile for `{registration.key}` is never applied",
        at=registration.call.labelled("nothing reads this"),
        related=[culprit],
        help=advice,
        subject=registration.key,
    )
