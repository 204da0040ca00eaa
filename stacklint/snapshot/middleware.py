"""One layer of an agent's stack."""

from dataclasses import dataclass, field
from typing import Literal

from stacklint.snapshot.backend import Backend
from stacklint.snapshot.hooks import HOOKS, Hook, Members
from stacklint.snapshot.options import Options, Referent
from stacklint.snapshot.place import Place

Origin = Literal["default", "user", "profile", "replacement"]


@dataclass(frozen=True)
class LayerSettings:
    """What a middleware has of the things that deepagents hands to its defaults."""

    backend: Backend | None = None
    has_permissions: bool = False
    tools: tuple[str, ...] = ()
    described_tools: tuple[str, ...] = ()
    """The keys of its `custom_tool_descriptions`."""
    has_task_description: bool = False
    subagents: tuple[str, ...] = ()


@dataclass(frozen=True)
class Replaced:
    """The default that a middleware took the place of."""

    related: bool
    """The replacement is of the default's class, or of one that does the same job."""
    own: LayerSettings = field(default=LayerSettings(), hash=False)
    default: LayerSettings = field(default=LayerSettings(), hash=False)
    """Empty, like `own`, unless the two are related."""


@dataclass(frozen=True)
class Middleware:
    name: str
    lineage: tuple[str, ...]
    """The names of its class and of every base below `AgentMiddleware`."""
    library_lineage: tuple[str, ...]
    """The classes in `lineage` that a library defines, under their public names."""
    package: str
    origin: Origin
    identity: int
    """Equal for the same object, within one snapshot."""
    place: Place
    """The layer's constructor call or decorator. For a default: the call that builds the agent."""
    argument: Place | None = None
    """The layer's item in `middleware=`."""
    definition: Place | None = None
    """The layer's class or decorated function, if the user wrote it."""
    hooks: tuple[Hook, ...] = ()
    replaced: Replaced | None = None
    task_description: str | None = None
    """The text that a `SubAgentMiddleware` was given for its `task` tool."""
    members: Members = Members()
    options: Options = Options()
    referents: dict[str, Referent] = field(default_factory=dict, compare=False)
    """The models and clients that the user's hooks can reach, by a name such as `checker` or `self.client`."""
    prompt_author: Literal["library", "user", "both"] | None = None
    """Who wrote the text that a library's middleware holds for the prompt. None if it holds none."""

    @property
    def events(self) -> tuple[str, ...]:
        """The hooks that it has, sync or async, in firing order."""
        present = {hook.event for hook in self.hooks}
        return tuple(event for event in HOOKS if event in present)

    @property
    def listed_at(self) -> Place:
        """The layer's item in `middleware=`, or else where it was made."""
        return self.argument or self.place

    def is_a(self, library_class: str) -> bool:
        return library_class in self.library_lineage

    def lacks_twin(self, hook: Hook) -> bool:
        """Whether one of the layer's hooks exists only for sync runs, or only for async ones."""
        twin = hook.event if hook.is_async else f"a{hook.event}"
        # LangChain takes a wrapper from the instance once the class has its twin.
        return all(each.name != twin for each in self.hooks) and not (
            hook.is_wrapper and twin in self.members.callables
        )
