"""One function of the driver, as syntax."""

import ast
import builtins
import itertools
import keyword
from collections.abc import Iterator
from dataclasses import dataclass, field

from stacklint.syntax.blanks import blank_name
from stacklint.syntax.values import Value

STAND_IN = "stand_in"
COMMAND_LINE = "import sys; sys.argv[1:]"
FROM_A_TEST, OPTIONAL, OTHER_CALLS = "from a test,", "optional;", "called with other arguments at"
"""How the comments start that ask for the user's review."""


@dataclass(frozen=True)
class Import:
    module: str
    member: str = ""
    """Empty for the module itself."""


@dataclass(frozen=True)
class StandIn:
    name: str
    """The dotted name to patch."""
    result: ast.expr
    note: str
    is_ready: bool
    """Its result cannot shape the agent. Any other is written as a comment, for the user to decide."""
    before: tuple[ast.stmt, ...] = ()
    """What prepares the result."""
    is_awaited: bool = False
    """The call is awaited, and its function may be a plain one that returns an awaitable."""


@dataclass
class Recipe:
    """It may hold more than it needs, from tries that were given up. `used` gives what counts."""

    summary: str
    name: str = ""
    result: ast.expr | None = None
    stand_ins: list[StandIn] = field(default_factory=list)
    command_line: list[ast.expr] = field(default_factory=list)
    """The arguments that the target demands, with a blank for each value."""
    takes_config: bool = False
    imports: dict[str, Import] = field(default_factory=dict)
    variables: dict[str, ast.expr] = field(default_factory=dict)
    """Each comes after those that it uses."""
    notes: dict[ast.AST, str] = field(default_factory=dict)
    """The comment for a keyword, or for the value of a variable."""
    left_out: dict[ast.AST, list[ast.keyword]] = field(default_factory=dict)
    """By call, the optional arguments that the project passes, and whose values were not found."""
    types: dict[ast.AST, str] = field(default_factory=dict)
    """By blank, the type of its parameter."""
    originals: list[tuple[ast.AST, Value]] = field(default_factory=list)
    """Each node that was copied, with what it is a copy of."""
    comments: list[str] = field(default_factory=list)

    def imported(self, module: str, member: str = "", alias: str = "") -> ast.Name:
        wanted = Import(module, member)
        name = next((name for name, each in self.imports.items() if each == wanted), None)
        name = name or self._free(alias or member or module.replace(".", "_"))
        self.imports[name] = wanted
        return ast.Name(name)

    def variable(self, name: str, value: ast.expr, note: str = "") -> ast.Name:
        if isinstance(value, ast.Name):
            return value
        name = self._free(name.lstrip("_"))
        self.variables[name], self.notes[value] = value, note
        return ast.Name(name)

    def _free(self, name: str) -> str:
        name = name if name.isidentifier() else "value"
        taken = {STAND_IN, "config", *self.imports, *self.variables, *keyword.kwlist, *vars(builtins)}
        numbered = (f"{name}_{number}" for number in itertools.count(2))
        return next(each for each in itertools.chain([name], numbered) if each not in taken)

    def nodes_behind(self, *values: ast.AST) -> Iterator[ast.AST]:
        """Their nodes, and those of the variables that they use."""
        pending, seen = list(values), set()
        while pending:
            for node in ast.walk(pending.pop()):
                yield node
                if isinstance(node, ast.Name) and node.id in self.variables and node.id not in seen:
                    seen.add(node.id)
                    pending.append(self.variables[node.id])

    def blanks_behind(self, *values: ast.expr) -> int:
        nodes = list(self.nodes_behind(*values))
        open_variables = {each.id for each in nodes if isinstance(each, ast.Name) and self.is_blank(each)}
        return len(open_variables) + sum(blank_name(node) is not None for node in nodes)

    def is_blank(self, value: ast.expr) -> bool:
        held = self.variables.get(value.id) if isinstance(value, ast.Name) else value
        return isinstance(held, ast.Constant) and held.value is ...

    def uses_plain_text(self, value: ast.expr) -> bool:
        """Whether the value, or a variable behind it, is text that is written out, as a password would be."""
        names = (node.id for node in self.nodes_behind(value) if isinstance(node, ast.Name))
        return any(map(_is_plain_text, [value, *(self.variables[name] for name in names if name in self.variables)]))

    @property
    def results(self) -> list[ast.expr]:
        return [self.result] if self.result else []

    @property
    def used(self) -> list[ast.AST]:
        ready = (part for each in self.stand_ins if each.is_ready for part in (each.result, *each.before))
        return list(self.nodes_behind(*ready, *self.results))

    @property
    def used_names(self) -> set[str]:
        return {node.id for node in self.used if isinstance(node, ast.Name)}


def blank() -> ast.expr:
    return ast.Constant(...)


def _is_plain_text(value: ast.AST) -> bool:
    nodes = list(ast.walk(value))
    has_text = any(isinstance(each, ast.Constant) and isinstance(each.value, str) and each.value for each in nodes)
    return has_text and not any(isinstance(each, ast.Name) for each in nodes)


def called(callee: ast.expr, *arguments: ast.expr) -> ast.Call:
    return ast.Call(callee, list(arguments), [])
