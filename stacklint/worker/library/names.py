"""Every private name of the libraries that stacklint uses, with the facts that rest on it.

No other module spells one. A missing name raises `MissingName`, which `unknowns.reading` turns into unknown facts.
Before you add a name, see whether a public one, or a trial as in `detect.py`, can tell the same.
"""

import pkgutil
import sys
from dataclasses import dataclass
from typing import Any

from stacklint.snapshot import Fact


class MissingName(Exception):
    """Not an `AttributeError`, which a `getattr` default on the way would swallow."""

    def __init__(self, private: "Private") -> None:
        super().__init__(f"{private.owner} has no `{private.name}`")
        self.facts = private.facts


@dataclass(frozen=True)
class Private:
    owner: str
    """A module, or `module:Class`."""
    name: str
    facts: tuple[Fact, ...]
    releases: str = ""
    """The releases that have it, as a requirement, if not all that have its owner do."""

    def of(self, holder: Any) -> Any:
        """The name's value in an instance, a subclass or the module."""
        try:
            return getattr(holder, self.name)
        except AttributeError:
            raise MissingName(self) from None

    def is_in(self, holder: Any) -> bool:
        return hasattr(holder, self.name)

    def get(self) -> Any:
        """The name's value in its module or class, which is imported if need be."""
        try:
            return self.of(pkgutil.resolve_name(self.owner if ":" in self.owner else f"{self.owner}:"))
        except (ImportError, AttributeError):
            raise MissingName(self) from None

    @property
    def package(self) -> str:
        return self.owner.replace(":", ".").partition(".")[0]

    @property
    def is_loaded(self) -> bool:
        """Whether the name's module has been imported, and has it."""
        return self.is_in(sys.modules.get(self.owner))


_CHAT_MODEL = "langchain_core.language_models:BaseChatModel"
_FILES = "deepagents.middleware.filesystem"
_SKILLS = "deepagents.middleware.skills"
_MEMORY = "deepagents.middleware.memory"
_HARNESS = "deepagents.profiles.harness.harness_profiles"
_STORE = "deepagents.backends.store:StoreBackend"
_SUMMARIZER = "langchain.agents.middleware.summarization:SummarizationMiddleware"
_DEEP_SUMMARIZER = "deepagents.middleware.summarization:SummarizationMiddleware"

# deepagents: the stack
APPLY_CUSTOM = Private("deepagents.graph", "_apply_custom_middleware", (Fact.REPLACEMENTS,), "deepagents>=0.7")
TOOL_DESCRIPTIONS = Private(f"{_FILES}:FilesystemMiddleware", "_custom_tool_descriptions", (Fact.REPLACED_SETTINGS,))
OVER_BUDGET = Private(_DEEP_SUMMARIZER, "_over_budget", (Fact.SUMMARIZERS,), "deepagents>=0.7.14")
SUMMARIZER_BACKEND = Private(_DEEP_SUMMARIZER, "_backend", (Fact.REPLACED_SETTINGS,))
CACHED_VERSION = Private("deepagents._version", "_lc_version", (), "deepagents>=0.7.12")

# deepagents: profiles
PROFILE_RESOLVER = Private(_HARNESS, "_harness_profile_for_model", (Fact.PROFILES,))
LOAD_PROFILES = Private(_HARNESS, "_ensure_harness_profiles_loaded", (Fact.PROFILES,))
HARNESS_REGISTRY = Private(_HARNESS, "_HARNESS_PROFILES", (Fact.PROFILES,))
PROVIDER_REGISTRY = Private("deepagents.profiles.provider.provider_profiles", "_PROVIDER_PROFILES", (Fact.PROFILES,))

# deepagents: permissions
PERMISSIONS = Private(f"{_FILES}:FilesystemMiddleware", "_permissions", (Fact.PERMISSIONS,), "deepagents>=0.5.6")
PERMISSION_MATCHER = Private(_FILES, "_check_fs_permission", (Fact.PERMISSION_PATTERNS,), "deepagents>=0.5.6")
GLOB_FLAGS = Private(_FILES, "_FS_WCMATCH_FLAGS", (Fact.PERMISSION_PATTERNS,), "deepagents>=0.5.6")

# deepagents: skills and memory
SKILLS_BACKEND = Private(f"{_SKILLS}:SkillsMiddleware", "_backend", (Fact.SKILLS,))
LIST_SKILLS = Private(_SKILLS, "_list_skills", (Fact.SKILLS,))
LOADED_SKILLS = Private(f"{_SKILLS}:SkillsState", "skills_metadata", (Fact.SKILLS,))
OLD_VALIDATE_PATH = Private(_FILES, "_validate_path", (Fact.SKILLS,), "deepagents<=0.4.1")
MEMORY_BACKEND = Private(f"{_MEMORY}:MemoryMiddleware", "_backend", (Fact.MEMORY,))
LOADED_MEMORY = Private(f"{_MEMORY}:MemoryState", "memory_contents", (Fact.MEMORY,))

# deepagents: backends
ROUTE = Private("deepagents.backends.composite:CompositeBackend", "_get_backend_and_key", (Fact.SKILLS, Fact.MEMORY))
OWN_STORE = Private(_STORE, "_store", (Fact.BACKEND,), "deepagents>=0.5")
NAMESPACE = Private(_STORE, "_namespace", (Fact.BACKEND,), "deepagents>=0.3.12")
GET_STORE = Private(_STORE, "_get_store", (Fact.BACKEND,))
GET_NAMESPACE = Private(_STORE, "_get_namespace", (Fact.BACKEND,))

# langchain
TRIGGER_CLAUSES = Private(_SUMMARIZER, "_trigger_clauses", (Fact.SUMMARIZERS,), "langchain>=1.3.6")
SUMMARIZER_WINDOW = Private(_SUMMARIZER, "_get_profile_limits", (Fact.SUMMARIZERS,), "langchain>=1.1")
SHOULD_SUMMARIZE = Private(_SUMMARIZER, "_should_summarize", (Fact.SUMMARIZERS,), "langchain>=1.1")
EXECUTION_POLICY = Private("langchain.agents.middleware:ShellToolMiddleware", "_execution_policy", (Fact.HOST_SHELLS,))
SHELL_WORKSPACE = Private(EXECUTION_POLICY.owner, "_workspace_root", (Fact.MIDDLEWARE_OPTIONS,))
RETRIED_TOOLS = Private("langchain.agents.middleware:ToolRetryMiddleware", "_tool_filter", (Fact.MIDDLEWARE_OPTIONS,))
HANDLED_TOOLS = Private("langchain.agents.middleware:ToolErrorMiddleware", "_tool_filter", (Fact.MIDDLEWARE_OPTIONS,))
HAS_NATIVE_OUTPUT = Private("langchain.agents.factory", "_supports_provider_strategy", (Fact.RESPONSE_FORMAT,))
CONFIGURABLE_FIELDS = Private("langchain.chat_models.base:_ConfigurableModel", "_configurable_fields", (Fact.MODEL,))
DEFAULT_MODEL = Private("langchain.chat_models.base:_ConfigurableModel", "_model", (Fact.MODEL,))
MODEL_PARAMETERS = Private(_CHAT_MODEL, "_get_ls_params", (Fact.MODEL,))
TOOL_RUN = Private("langchain_core.tools:BaseTool", "_run", (Fact.REGISTERED_TOOLS,))
TOOL_ARUN = Private("langchain_core.tools:BaseTool", "_arun", (Fact.REGISTERED_TOOLS,))

# langgraph
NODE_RUNNER = Private("langgraph._internal._runnable", "RunnableCallable", (Fact.HOOK_SIGNATURES,))
INJECTED = Private(f"{NODE_RUNNER.owner}:RunnableCallable", "func_accepts", (Fact.HOOK_SIGNATURES,))

# The providers' clients
ANTHROPIC_PAYLOAD = Private("langchain_anthropic:ChatAnthropic", "_get_request_payload", (Fact.PAYLOAD,))
OPENAI_PAYLOAD = Private("langchain_openai:ChatOpenAI", "_get_request_payload", (Fact.PAYLOAD,))
USES_RESPONSES = Private("langchain_openai:ChatOpenAI", "_use_responses_api", (Fact.PAYLOAD,))
ALLOWS_FORCED_TOOL = Private("langchain_anthropic.chat_models", "_supports_forced_tool_choice", ())
GEMINI_REQUEST = Private("langchain_google_genai:ChatGoogleGenerativeAI", "_prepare_request", (Fact.PAYLOAD,))
OPENAI_TOOL_CHECK = Private("openai.lib._parsing", "validate_input_tools", (Fact.PAYLOAD,))
OPENAI_STRICT_FORMAT = Private("openai.lib._parsing", "type_to_response_format_param", (Fact.PAYLOAD,))

# Where a rehearsal steps in for the model, and what parses its made-up replies
GENERATE_CACHED = Private(_CHAT_MODEL, "_generate_with_cache", (Fact.REHEARSAL,))
AGENERATE_CACHED = Private(_CHAT_MODEL, "_agenerate_with_cache", (Fact.REHEARSAL,))
GENERATE = Private(_CHAT_MODEL, "_generate", (Fact.PAYLOAD, Fact.REHEARSAL))
AGENERATE = Private(_CHAT_MODEL, "_agenerate", (Fact.REHEARSAL,))
STREAM = Private(_CHAT_MODEL, "_stream", (Fact.REHEARSAL,))
ASTREAM = Private(_CHAT_MODEL, "_astream", (Fact.REHEARSAL,))
ANTHROPIC_REPLY = Private("langchain_anthropic:ChatAnthropic", "_format_output", (Fact.REHEARSAL,))
OPENAI_CHAT_REPLY = Private("langchain_openai:ChatOpenAI", "_create_chat_result", (Fact.REHEARSAL,))
OPENAI_RESPONSES_REPLY = Private(
    "langchain_openai.chat_models.base", "_construct_lc_result_from_responses_api", (Fact.REHEARSAL,)
)
GEMINI_REPLY = Private("langchain_google_genai.chat_models", "_response_to_result", (Fact.REHEARSAL,))

TABLE = tuple(value for value in list(globals().values()) if isinstance(value, Private))
TOOL_BODIES = (TOOL_RUN, TOOL_ARUN)


def require_for_rehearsal(model: Any) -> None:
    """Raises unless all that a rehearsal patches is there. Otherwise a real model or tool might be called."""
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__} | {"langchain_core"}
    payloads = (ANTHROPIC_PAYLOAD, OPENAI_PAYLOAD, GEMINI_REQUEST)
    for private in (*TOOL_BODIES, *payloads, *(private for private in TABLE if Fact.REHEARSAL in private.facts)):
        if private.package in packages:
            private.get()
