"""Everything that was assumed in this job, by the part of the source through which it flows in."""

from dataclasses import dataclass, field

from stacklint.snapshot import Assumption, Site


@dataclass
class Assumptions:
    made: dict[Assumption, None] = field(default_factory=dict)
    words: dict[str, Assumption] = field(default_factory=dict)
    """By the name of a variable or of a settings field, in lower case."""
    names: dict[tuple[str, int, str], Assumption] = field(default_factory=dict)
    """By file, first line of the scope (0 for the module), and name."""
    sites: dict[Site, Assumption] = field(default_factory=dict)
    """By the expression that failed."""
    blanks: dict[Site, Assumption] = field(default_factory=dict)
    """By the `...` in `stacklint_agents.py`."""
    unset: dict[str, str] = field(default_factory=dict)
    """The variables that were read and are not set, by their names in lower case. They may explain a failure."""
    optional_keys: dict[str, str] = field(default_factory=dict)
    """The keys that got no placeholder since they switch a feature on, each with the file that tests it."""
    has_set_config: bool = False
    """`get_config()` has given our config, which lacks what a real client sends."""
    incomplete: set[tuple[str, int, str]] = field(default_factory=set)
    """Like `names`, for a `config` or a `runtime` that lacks what a real request holds. They may explain a failure."""
    configured: set[tuple[str, int]] = field(default_factory=set)
    """By file and first line, the factories that have had our config."""
    files: dict[str, None] = field(default_factory=dict)
    """The user's files in which any of these were read."""
    example_files: list[str] = field(default_factory=list)
    """The text of each that was put in the place of a missing file."""
    numbers: set[str] = field(default_factory=set)
    """The numbers that were made up, as text. Unlike a made-up string, none shows what it is."""
    held_back: set[str] = field(default_factory=set)
    """The variables that a start with the examples would supply."""
    arguments_at: dict[tuple[Site, ...], tuple[str, ...]] = field(default_factory=dict)
    """By the user's calls that led to a constructor: the names of its arguments that rest on an assumption."""
    graphs: set[tuple[Site, ...]] = field(default_factory=set)
    """The user's calls that led to a graph whose nodes, edges or breakpoints rest on an assumption."""
    known_backend_classes: set[tuple[Site, ...]] = field(default_factory=set)
    """The keys of `arguments_at` whose backend is of a class that is certain, whatever it was given."""
    is_midway: bool = False
    """A function was called by us, so whatever start-up code would have run before it has not."""
    _made_before_chain: int = 0
    earlier_names: dict[tuple[str, int, str], Assumption] = field(default_factory=dict)

    def add(self, assumption: Assumption) -> Assumption:
        self.made[assumption] = None
        return assumption

    def leave_chain(self, *, is_fruitless: bool) -> None:
        for assumption in list(self.made)[self._made_before_chain :] if is_fruitless else ():
            if assumption.kind != "variable":
                del self.made[assumption]
        self.earlier_names |= self.names
        self.names.clear()

    def recall(self, path: str, line: int) -> None:
        """A call chain goes on from a call that an earlier one made, and so rests on its arguments too."""
        own = {key: each for key, each in self.earlier_names.items() if key[:2] == (path, line)}
        self.names |= {key: self.add(each) for key, each in own.items()}

    def enter_chain(self) -> None:
        self._made_before_chain = len(self.made)


assumptions = Assumptions()
