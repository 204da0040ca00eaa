"""What can be unknown about an agent or a target, and the fields of the snapshot that then mean nothing."""

import enum


class Fact(enum.StrEnum):
    MODEL = "model"
    CHECKPOINTER = "checkpointer"
    STORE = "store"
    BACKEND = "backend"
    SUMMARIZERS = "summarizers"
    MIDDLEWARE = "middleware"
    REPLACEMENTS = "replaced-defaults"
    REPLACED_SETTINGS = "settings-of-replaced-defaults"
    HOOK_SIGNATURES = "hook-signatures"
    REGISTERED_TOOLS = "registered-tools"
    SYSTEM_PROMPT = "system-prompt"
    STATE_KEYS = "state-keys"
    SUBAGENTS = "subagents"
    SHARED_STATE = "state-shared-with-subagents"
    PROFILES = "profiles"
    GATES = "approval-gates"
    GUARDS = "tool-guards"
    HOST_SHELLS = "shell-tools"
    PERMISSIONS = "permissions"
    PERMISSION_PATTERNS = "permission-patterns"
    SKILLS = "skills"
    MEMORY = "memory"
    REQUEST = "request"
    PAYLOAD = "provider-payload"
    RESPONSE_FORMAT = "response-format"
    MIDDLEWARE_OPTIONS = "middleware-options"
    HOOK_CLIENTS = "clients-used-by-hooks"
    REHEARSAL = "rehearsal"
    GRAPHS = "graphs"


_PERMISSION_PATTERNS = (
    "agent.safety.trials",
    "agent.safety.restrictions",
    "agent.safety.shadows",
    "agent.safety.misses",
    "agent.safety.dotfiles",
    "agent.safety.env_file",
    "agent.safety.denied_results",
    "agent.safety.escapes",
    "agent.context.skill_sources.denied_by",
    "agent.context.skill_sources.skills.denied_by",
)

FIELDS: dict[Fact, tuple[str, ...]] = {
    Fact.MODEL: (
        "agent.model",
        "agent.profile_lookup",
        "agent.refuses_late_system_message",
        "agent.probe.request.model",
        "agent.probe.request.api",
        "agent.probe.request.cached_system",
        "agent.probe.request.response_strategy",
        "agent.probe.request.call",
        "agent.probe.request.wire",
        "snapshot.profiles.lookups",
    ),
    Fact.CHECKPOINTER: ("agent.has_checkpointer", "agent.safety.checkpointer"),
    Fact.STORE: ("agent.has_store",),
    Fact.BACKEND: (
        "agent.backend",
        "agent.context.given_backend",
        "agent.context.loader_backends",
        "agent.context.virtual_paths",
        "agent.safety.roots_over_home",
        "agent.safety.env_file",
    ),
    Fact.SUMMARIZERS: ("agent.context.summarizers",),
    Fact.MIDDLEWARE: ("agent.middleware", "agent.declared.middleware"),
    Fact.REPLACEMENTS: ("agent.middleware.origin", "agent.middleware.replaced", "snapshot.replaces_by_name"),
    Fact.REPLACED_SETTINGS: ("agent.middleware.replaced.own", "agent.middleware.replaced.default"),
    Fact.MIDDLEWARE_OPTIONS: ("agent.middleware.options", "agent.declared.middleware.options"),
    Fact.HOOK_CLIENTS: ("agent.middleware.referents", "agent.declared.middleware.referents"),
    Fact.HOOK_SIGNATURES: (
        "agent.middleware.hooks.calling.mismatch",
        "agent.declared.middleware.hooks.calling.mismatch",
    ),
    Fact.REGISTERED_TOOLS: ("agent.supplied_tools", "agent.declared.tools"),
    Fact.SYSTEM_PROMPT: ("agent.system_prompt", "agent.declared.system_prompt"),
    Fact.STATE_KEYS: ("agent.state_keys",),
    Fact.SUBAGENTS: ("agent.delegation",),
    Fact.SHARED_STATE: ("agent.delegation.shared_keys", "agent.delegation.unshared_keys"),
    Fact.PROFILES: ("agent.profile", "agent.profile_lookup", "agent.model.profile_keys", "snapshot.profiles"),
    Fact.GATES: ("agent.safety.gates", "agent.safety.vocabulary", "agent.safety.escapes"),
    Fact.GUARDS: ("agent.safety.guards",),
    Fact.HOST_SHELLS: ("agent.safety.host_shells", "agent.safety.shells"),
    Fact.PERMISSIONS: ("agent.safety.permissions", *_PERMISSION_PATTERNS),
    Fact.PERMISSION_PATTERNS: _PERMISSION_PATTERNS,
    Fact.SKILLS: (
        "agent.context.skill_sources",
        "agent.context.bare_skills",
        "agent.context.documents",
        "agent.context.loader_backends",
        "agent.probe.request.loaded_skills",
    ),
    Fact.MEMORY: (
        "agent.context.memory_files",
        "agent.context.bare_memory",
        "agent.context.documents",
        "agent.context.loader_backends",
        "agent.probe.request.loaded_memory",
    ),
    Fact.REHEARSAL: ("agent.scenes",),
    Fact.GRAPHS: (),  # One that cannot be read is left out.
    Fact.REQUEST: ("agent.probe.obstacles",),
    Fact.PAYLOAD: (
        "agent.refuses_late_system_message",
        "agent.probe.request.api",
        "agent.probe.request.forces_tool",
        "agent.probe.request.response_schema",
        "agent.probe.request.cached_system",
        "agent.probe.request.rejection",
        "agent.probe.request.refused_tools",
        "agent.probe.request.format_on_model",
        "agent.probe.request.call",
        "agent.probe.request.wire",
        "agent.probe.request.response_format.rejection",
    ),
    Fact.RESPONSE_FORMAT: (
        "agent.probe.request.tools",
        "agent.probe.request.response_strategy",
        "agent.probe.request.response_format",
    ),
}
"""A path through a tuple stands for that field of each item."""
