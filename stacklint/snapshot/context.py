"""Skills, memory and summarization."""

from dataclasses import dataclass, field
from typing import Literal

from stacklint.snapshot.backend import Backend, plain_prefix
from stacklint.snapshot.hooks import Override
from stacklint.snapshot.place import Place

Status = Literal["found", "empty", "missing", "is-skill", "raises", "unread"]
"""`empty` is a folder that waits to be filled. `unread` is anything that only a real run can see."""
Flaw = Literal[
    "unreadable", "misnamed", "byte order mark", "encoding", "leading space", "unclosed", "no frontmatter", "yaml",
    "no mapping", "missing keys", "other",
]  # fmt: skip


@dataclass(frozen=True)
class Document:
    """The text of a skill or of a memory file that loaded. A long one is cut short."""

    path: str
    """As the agent sees it."""
    text: str
    place: Place
    """The entry of `skills=` or `memory=` that led to it."""
    rest: str = ""
    """A digest of what was cut off."""
    on_host: str | None = None


@dataclass(frozen=True)
class Nearby:
    """A file, or a folder of skills, that the host has and that no other entry loads."""

    relation: Literal["same path", "beside", "namesake", "under root"]
    """`same path` is the missing path, read from another folder."""
    on_host: str
    path: str | None
    """As the agent would name it, if its backend shows it."""


@dataclass(frozen=True)
class ContextPath:
    """One path in `skills=` or `memory=`, and what the library's loader makes of it."""

    path: str
    place: Place
    middleware: str
    backend: Backend
    """The backend that serves the path, after any routes."""
    status: Status
    reason: str = ""
    """Why nothing loads. It completes a sentence that starts with the path."""
    on_host: str | None = None
    """Where the host has what the backend lacks."""
    suggestion: str | None = None
    """A path in the same backend that would load."""
    nearby: tuple[Nearby, ...] = ()
    """Looked for only if the path is missing."""

    @property
    def advice(self) -> str | None:
        """How to reach what the host has."""
        if self.suggestion:
            return f"use `{self.suggestion}`"
        if self.on_host:
            return f"{self.on_host} is outside the backend; change `root_dir`, or add a `CompositeBackend` route to it"
        return None


@dataclass(frozen=True)
class MemoryFile(ContextPath):
    characters: int = 0
    is_search_cut: bool = False
    """The backend has too many files, so `nearby` may lack some."""


@dataclass(frozen=True)
class Skill:
    name: str
    path: str
    denied_by: Place | None = None
    """The permission that keeps `read_file` from it."""
    out_of_reach: bool = False
    """The backend of the file tools has no such file."""


@dataclass(frozen=True)
class SkippedSkill:
    path: str
    reason: str = ""
    remedy: str = ""
    flaw: Flaw = "other"
    detail: str = ""
    """The error of the backend or of the YAML parser."""
    missing_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class SkillSource(ContextPath):
    skills: tuple[Skill, ...] = ()
    skipped: tuple[SkippedSkill, ...] = ()
    advertised: bool = True
    """The middleware lists its skills in the system prompt."""
    read_from: Backend | None = None
    """The backend in which the file tools look for this path."""
    denied_by: Place | None = None
    """The permission that keeps `read_file` from any skill that is put here later."""
    siblings: tuple[str, ...] = ()
    """If it is a skill itself: the other skills in its parent folder, by their folders' names."""
    looked_in: str | None = None
    """If it is missing: the folder of the host that the path leads to."""


@dataclass(frozen=True)
class BareString:
    """One path where a list of paths belongs."""

    text: str
    place: Place
    backend: Backend

    @property
    def is_one_path(self) -> bool:
        """Several paths in one string would need splitting, and only the user knows at what."""
        return not any(separator in self.text for separator in ",;: \n")


@dataclass(frozen=True)
class Clause:
    """Met when all its limits are reached."""

    tokens: int | None = None
    """The higher of its token count and its fraction, in tokens."""
    messages: int | None = None
    fraction: float | None = None
    """Set if the fraction is what gave `tokens`."""

    def __str__(self) -> str:
        limits = (("tokens", self.tokens), ("messages", self.messages))
        return " and ".join(f"{number:,} {unit}" for unit, number in limits if number is not None)


@dataclass(frozen=True)
class Summarizer:
    middleware: str
    clauses: tuple[Clause, ...] | None
    """The summarizer fires when any is met. None if the user's own code decides."""
    stock: bool = False
    """deepagents chose its trigger."""
    window: int | None = None
    """The window of its own model, of which it takes fractions."""
    ignored_keywords: tuple[str, ...] = ()
    guards_window: bool = False
    """Whatever its trigger, it also fires just before a request would overflow a known window."""
    has_own_test: bool = False
    """A subclass replaces the library's test of the trigger."""
    overrides: tuple[Override, ...] = ()
    """The hooks that a subclass replaces."""
    default_trim: int | None = None
    """The most tokens of history that it reads, if that is the library's default and no subclass reads otherwise."""
    kept_tokens: int = 0
    """How much it leaves unsummarized, if `keep` says that in tokens or as a fraction."""
    saves_history: bool = False
    """It writes what it removes to a file."""

    @property
    def trigger(self) -> str:
        return ", or ".join(map(str, self.clauses or ()))

    def can_fire_within(self, window: int | None) -> bool:
        return self.clauses is None or any(window is None or (clause.tokens or 0) <= window for clause in self.clauses)


@dataclass(frozen=True)
class Context:
    skill_sources: tuple[SkillSource, ...] = ()
    memory_files: tuple[MemoryFile, ...] = ()
    bare_skills: tuple[BareString, ...] = ()
    bare_memory: tuple[BareString, ...] = ()
    documents: tuple[Document, ...] = ()
    summarizers: tuple[Summarizer, ...] = ()
    given_backend: Backend | None = None
    """The `backend=` of the deep agent that built this stack."""
    loader_backends: tuple[Backend, ...] = ()
    """The backends from which skills and memory load."""
    virtual_paths: dict[str, str] = field(default_factory=dict)
    """With a shell: each path in its prompt and documents that only the file tools know, and the real one."""

    def is_misrouted(self, path: str) -> bool:
        """Whether the path was meant for a route that does not work."""
        composites = (inner for backend in self.loader_backends for inner in backend.walk())
        broken = (prefix for each in composites for prefix in each.routes if each.is_broken_route(prefix))
        return any(plain_prefix(path).startswith(plain_prefix(prefix)) for prefix in broken)

    @property
    def skills(self) -> dict[str, Skill]:
        """The skills by name. Of two skills with one name, the later source's counts."""
        return {skill.name: skill for source in self.skill_sources for skill in source.skills}
