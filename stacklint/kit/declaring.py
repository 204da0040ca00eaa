"""The API on which rules are written, ours and the user's."""

import enum
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

from stacklint.kit.fix import Fix
from stacklint.snapshot import Agent, Place


class Severity(enum.StrEnum):
    ERROR = "error"
    """Provably broken."""
    WARNING = "warning"
    """Very likely unintended."""
    INFO = "info"
    """Advice."""

    def at_least(self, other: "Severity") -> bool:
        order = list(Severity)
        return order.index(self) <= order.index(other)


class View(enum.Enum):
    """How much of an agent a rule must see. It is not run on an agent that shows less."""

    DECLARED = enum.auto()
    """The arguments alone: also agents whose construction crashed, and subagents that we cannot look into."""
    ASSEMBLED = enum.auto()
    SENT = enum.auto()
    """`agent.request` is set. On an agent without one, the rule is reported as skipped."""
    SOURCE = enum.auto()
    """The hooks' source is enough: built agents, and also each middleware of a target that could not be loaded."""


@dataclass(frozen=True)
class Finding:
    message: str
    _: KW_ONLY
    at: Place
    help: str = ""
    related: Sequence[Place] = ()
    notes: Sequence[str] = ()
    """The evidence that was observed."""
    severity: Severity | None = None
    """A severity in place of the rule's own, for a milder or graver variant."""
    agent: Agent | None = None
    """The agent that it is about, if not the one that the rule was given."""
    subject: str | None = None
    """What the finding is about, such as a middleware's name. It limits which findings `supersedes` removes."""
    explains_crash: bool = False
    """The finding is the cause of `snapshot.crash`, which then needs no message of its own."""
    fix: Fix | None = None
    is_own: bool = False
    """The finding is reported for the automatic subagent even if its parent has one in the same place."""

    def __post_init__(self) -> None:
        # Refused here, a slip is reported as the rule's own, and the other rules still run.
        if not all(isinstance(place, Place) for place in (self.at, *self.related)):
            raise TypeError("`at` must be a `Place`, and `related` a list of them")
        if isinstance(self.notes, str) or not all(isinstance(text, str) for text in (self.message, *self.notes)):
            raise TypeError("the message must be a string, and `notes` a list of them")
        if self.severity not in (None, *Severity) or not isinstance(self.fix, Fix | None):
            raise TypeError("`severity` must be a `Severity`, and `fix` a `Fix`")


@dataclass(frozen=True)
class Unsure:
    """Yielded in place of a finding that the rule holds back on a guess. The rule is reported as skipped."""

    reason: str
    _: KW_ONLY
    at: Place
    agent: Agent | None = None
    """The agent that it is about, if not the one that the rule was given."""
    help: str = ""
    fails_as: str = ""
    """The run fails with exit code 2, unless `accept-gaps` has the gap, whose name is made from this."""

    def __post_init__(self) -> None:
        if not isinstance(self.at, Place) or not isinstance(self.reason, str):
            raise TypeError("the reason must be a string, and `at` a `Place`")


Check = Callable[..., Iterable[Finding | Unsure]]


@dataclass(frozen=True)
class Rule:
    name: str
    family: str
    severity: Severity
    needs: View
    supersedes: tuple[str, ...]
    page: str
    check: Check
    parameters: tuple[str, ...]
    for_nodes: bool = False
    on_graphs: Check | None = None

    @property
    def forms(self) -> tuple["Rule", ...]:
        """Itself, and under the same name its check of graphs."""
        if self.on_graphs is None:
            return (self,)
        return self, replace(self, check=self.on_graphs, parameters=("graph", "snapshot"), needs=View.ASSEMBLED)

    @property
    def summary(self) -> str:
        return " ".join(self.page.partition("\n\n")[0].split())


def rule(
    severity: Severity,
    *,
    needs: View = View.ASSEMBLED,
    supersedes: Iterable[str] = (),
    for_nodes: bool = False,
    on_graphs: Check | None = None,
) -> Callable[[Check], Rule]:
    """Make a rule of a function. Its name is the rule's, and its docstring, or else its module's, is the page.

    The function asks for what it needs by parameter name. With `agent` it runs once for each agent, and with `graph`
    once for each graph; with only `snapshot`, once for each target. `supersedes` names the rules that report a mere
    effect of the same cause. Only with `for_nodes` are the nodes that call a model among the agents that it is shown.
    `on_graphs` is a second function, of `graph` and `snapshot`, that finds the same fault in a graph.
    """

    def decorate(check: Check) -> Rule:
        parameters = tuple(inspect.signature(check).parameters)
        if not parameters or set(parameters) - {"snapshot"} not in (set(), {"agent"}, {"graph"}):
            raise TypeError(
                f"the rule `{check.__name__}` must take `agent`, `snapshot` or both; or `graph` in place of `agent`"
            )
        page = inspect.cleandoc(check.__doc__ or getattr(sys.modules.get(check.__module__), "__doc__", None) or "")
        package = check.__module__.rpartition(".")[0]
        family = package.removeprefix("stacklint.rules.") if package.startswith("stacklint.rules.") else "custom"
        name = check.__name__.replace("_", "-")
        return Rule(
            name, family, Severity(severity), needs, tuple(supersedes), page, check, parameters, for_nodes, on_graphs
        )

    return decorate
