"""How a rule says what to change. Like a place, a fix is symbolic: it names edits, never lines or columns.

    from stacklint import Finding, Fix

    skills = agent.place.argument("skills")
    yield Finding("...", at=skills, fix=Fix("wrap it in a list", safe=True).to_list(skills))

Each method adds one edit, so they chain:

    Fix("mend the template").replace_text(template, "{name}", "{{name}}").append_text(template, "{available_agents}")

A fix is all or nothing. The finding is reported without it if a place is not resolved exactly, or if the syntax
there is not what the edit expects, so a rule may always attach its fix.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, Self

from stacklint.snapshot import Place

EditKind = Literal[
    "to_list",
    "to_frozenset",
    "replace_string",
    "rename_key",
    "replace_text",
    "append_text",
    "set_attribute",
    "add_decorator",
    "extend_decorator",
    "insert_before",
    "add_argument",
    "rename_attribute",
]


@dataclass(frozen=True)
class FixEdit:
    kind: EditKind
    place: Place
    arguments: tuple[str | tuple[str, ...], ...]


@dataclass(frozen=True)
class Fix:
    title: str
    """What the fix does, as a short command: "rename `prompt` to `system_prompt`"."""
    _: KW_ONLY
    safe: bool = False
    """The user's intent is certain, so `--fix` applies it. The others wait for `--unsafe-fixes`."""
    edits: tuple[FixEdit, ...] = ()

    def to_list(self, value: Place) -> Self:
        """`"x"` becomes `["x"]`. A named constant is wrapped where it is passed, so its other uses stay as they are."""
        return self._then("to_list", value)

    def to_frozenset(self, value: Place) -> Self:
        """A list or a tuple becomes a `frozenset`; `"x"` and `frozenset("x")` become `frozenset({"x"})`."""
        return self._then("to_frozenset", value)

    def replace_string(self, value: Place, old: str, new: str) -> Self:
        """The string literal whose whole value is `old` becomes `new`, unless other code uses it too."""
        return self._then("replace_string", value, old, new)

    def rename_key(self, owner: Place, old: str, new: str) -> Self:
        """Rename a key of the dict, or a keyword of the call, at `owner`, unless it already has `new`."""
        return self._then("rename_key", owner.key(old), old, new)

    def replace_text(self, value: Place, old: str, new: str) -> Self:
        """Replace each `old` in the string literal under `value` that holds it.

        Both are given as the string's value has them: quotes, line ends and an f-string's braces are escaped for you.
        """
        return self._then("replace_text", value, old, new)

    def append_text(self, value: Place, text: str) -> Self:
        """Add `text` to the end of a string literal or an f-string. It is escaped for you."""
        return self._then("append_text", value, text)

    def set_attribute(self, definition: Place, name: str, value: str) -> Self:
        """Make the class say `name = "value"`, in place of the string that it assigns now or as a new line."""
        return self._then("set_attribute", definition, name, value)

    def add_decorator(self, function: Place, code: str, *, module: str) -> Self:
        """Put `@code` right above the `def`, and import the name that `code` starts with from `module`."""
        return self._then("add_decorator", function, code, module)

    def extend_decorator(self, function: Place, decorator: str, keyword: str, values: Iterable[str]) -> Self:
        """Add strings to the list `keyword=[...]` of one of the function's decorators.

        The keyword is added if it is missing, also to a bare `@decorator`.
        """
        return self._then("extend_decorator", function, decorator, keyword, tuple(values))

    def insert_before(self, expression: Place, code: str) -> Self:
        """Put `code`, such as `"request = "`, before an expression that is a statement of its own."""
        return self._then("insert_before", expression, code)

    def add_argument(self, call: Place, keyword: str, code: str) -> Self:
        """Add `keyword=code` to a call that lacks it."""
        return self._then("add_argument", call, keyword, code)

    def rename_attribute(self, expression: Place, new: str) -> Self:
        """`owner.old` becomes `owner.new`."""
        return self._then("rename_attribute", expression, new)

    def _then(self, kind: EditKind, place: Place, *arguments: str | tuple[str, ...]) -> Self:
        return replace(self, edits=(*self.edits, FixEdit(kind, place, arguments)))
