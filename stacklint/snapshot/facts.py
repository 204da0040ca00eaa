"""What can be unknown about an agent or a target, and the fields of the snapshot that then mean nothing."""

import enum


class Fact(enum.StrEnum):
    MODEL = "model"
    CHECKPOINTER = "checkpointer"
    STORE = "store"
    BACKEND = "backend"
    SUMMARIZERS = "summarizers"


FIELDS: dict[Fact, tuple[str, ...]] = {
    Fact.MODEL: (
        "agent.model",
        "agent.profile_lookup",
        "agent.refuses_late_system_message",
        "agent.probe.request.model",
        "agent.probe.request.api",
        "agent.probe.request.cached_system",
        "agent.probe.request.response_strategy",
        "snapshot.profiles.lookups",
    ),
    Fact.CHECKPOINTER: ("agent.has_checkpointer",),
    Fact.STORE: ("agent.has_store",),
    Fact.BACKEND: ("agent.backend", "agent.context.given_backend", "agent.context.loader_backends"),
    Fact.SUMMARIZERS: ("agent.context.summarizers",),
}
"""A path through a tuple stands for that field of each item."""
