"""A profile is registered after the agent that it is for was built.

## Why it matters
deepagents reads the profile once, while it builds the agent. A later registration changes nothing, and says nothing.

## Example
```python
agent = create_deep_agent("openai:gpt-4.1")
register_harness_profile("openai", profile)
```

## Use instead
```python
register_harness_profile("openai", profile)
agent = create_deep_agent("openai:gpt-4.1")
```
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit.queries.profiles import for_an_unbuilt_agent


@rule(Severity.ERROR, supersedes=["profile-key-unmatched"])
def profile_registered_late(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    # It may be for an agent that this run did not get to.
    if snapshot.failure:
        return
    for registration in snapshot.profiles.registrations:
        if snapshot.profiles.used(registration) or not snapshot.profiles.asked_for(registration):
            continue
        earlier = [agent for agent in snapshot.agents if agent.profile_lookup and registration.fits(agent.model)]
        if earlier and snapshot.unreached:
            yield for_an_unbuilt_agent(registration, snapshot)
        elif earlier:
            yield Finding(
                f"the profile for `{registration.key}` is registered after its agent was built",
                at=registration.call.labelled("this runs second"),
                related=[earlier[0].place.labelled("the profile was read here")],
                help="register it before the agent is built",
                subject=registration.key,
            )
