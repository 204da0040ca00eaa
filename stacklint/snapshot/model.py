"""The chat model of an agent."""

from dataclasses import dataclass

from stacklint.snapshot.place import Place
from stacklint.snapshot.wire import Host


@dataclass(frozen=True)
class Model:
    provider: str
    """The instance's `ls_provider`."""
    identifier: str
    class_name: str
    lineage: tuple[str, ...]
    """The names of its class and of every base."""
    place: Place
    """The constructor call of an instance, or the string."""
    spec: str | None = None
    """The string that the user passed, if it was one."""
    window: int | None = None
    custom_endpoint: bool = False
    from_environment: bool = False
    """An environment variable chose it, so another run may use another model."""
    profile_keys: tuple[str, ...] = ()
    """The harness profile keys that deepagents tries for it, in order."""
    host: Host | None = None
    """Whose server it talks to. None for one that we do not know."""
    wrapper: str | None = None
    """The method, such as `with_retry`, that put a wrapper around it before it was passed to this agent."""
    gateway: str | None = None
    """The name of the server that it talks to, if neither we nor the `hosts` setting know it."""

    @property
    def label(self) -> str:
        if self.spec and ":" in self.spec:
            return self.spec
        return f"{self.provider}:{self.identifier}" if self.identifier else self.provider
