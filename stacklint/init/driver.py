"""The text of `stacklint_agents.py`."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from stacklint.init.recipe import COMMAND_LINE, OPTIONAL, STAND_IN, Recipe, StandIn
from stacklint.wording import escaped

MAX_INLINE_CALL = 80

_INDENT = "    "
_HEADER = '''"""Builds this project's agents for stacklint. `stacklint init` wrote it once, and it is yours to edit.

A `...` is a value that was not found, and stacklint makes it up until you fill it. The imports stand in the functions,
so that one that fails costs one agent.
"""
'''
_STAND_IN = f'''def {STAND_IN}(name, result, awaited=False):
    """Make the function of this dotted name return `result`, in the place of calling a service."""
    from unittest.mock import AsyncMock, patch

    patch(name, new_callable=AsyncMock if awaited else None, return_value=result).start()
'''


def render_driver(recipes: Sequence[Recipe], existing: str | None = None) -> str:
    """With `existing`, the text of a driver, only what is to be appended to that."""
    parts = [_HEADER if existing is None else "" if existing.endswith("\n") else "\n"]
    parts += [] if f"def {STAND_IN}(" in (existing or "") else [_STAND_IN]
    return "\n\n".join([*parts, *map(render_function, recipes)])


def render_function(recipe: Recipe) -> str:
    names = recipe.used_names
    is_async = any(isinstance(node, ast.Await) or getattr(node, "is_async", 0) for node in recipe.used)
    parameters = "config" if recipe.takes_config and "config" in names else ""
    steps = [
        line
        for name, value in recipe.variables.items()
        if name in names
        for line in _statement(recipe, f"{name} = ", value, recipe.notes.get(value, ""))
    ]
    steps += _statement(recipe, "return ", recipe.result, recipe.notes.get(recipe.result, "")) if recipe.result else ()
    blocks = [list(render_imports(recipe, names)), list(_stand_ins(recipe)), [*recipe.comments, *steps]]
    body = "\n\n".join("\n".join(_INDENT + line for line in block) for block in blocks if block)
    summary = escaped(recipe.summary.replace("\\", "/")).replace('"', "'")
    return f'{"async " if is_async else ""}def {recipe.name}({parameters}):\n{_INDENT}"""{summary}"""\n{body}\n'


def render_imports(recipe: Recipe, names: set[str]) -> Iterator[str]:
    members = defaultdict(list)
    for name, each in sorted(recipe.imports.items(), key=lambda item: (item[1].module, item[1].member)):
        written = each.member or each.module
        if name in names:
            members[each.module if each.member else ""].append(written if written == name else f"{written} as {name}")
    yield from (f"import {each}" for each in members.pop("", ()))
    yield from (f"from {module} import {', '.join(each)}" for module, each in members.items())


def _stand_ins(recipe: Recipe) -> Iterator[str]:
    if recipe.command_line:
        yield "# The target demands these arguments. Give each a typical value, and take the `#` away."
        yield f"# {COMMAND_LINE} = {_code(ast.List(recipe.command_line))}"
    if not all(each.is_ready for each in recipe.stand_ins):
        yield "# What these calls return may shape the agent. Give each a typical result, and take its `#` away."
    for each in recipe.stand_ins:
        *before, call = render_stand_in(each)
        yield from [*before, _noted(call if each.is_ready else f"# {call}", each.note)]


def render_stand_in(stand_in: StandIn) -> list[str]:
    awaited = ", awaited=True" if stand_in.is_awaited else ""
    call = f"{STAND_IN}({_code(ast.Constant(stand_in.name))}, result={_code(stand_in.result)}{awaited})"
    return [*map(_code, stand_in.before), call]


def _statement(recipe: Recipe, head: str, value: ast.expr, note: str) -> Iterator[str]:
    """A long list, and a call with anything to fill or to explain, get a line for each part."""
    call = value.value if isinstance(value, ast.Await) else value
    left_out, text = recipe.left_out.get(call, []), _code(value)
    if isinstance(value, ast.List) and len(text) > MAX_INLINE_CALL:
        yield from [_noted(f"{head}[", note), *(f"{_INDENT}{_code(each)}," for each in value.elts), "]"]
        return
    has_blank = isinstance(call, ast.Call) and any(recipe.is_blank(each.value) for each in call.keywords)
    is_spread = head == "return " or has_blank or left_out or len(text) > MAX_INLINE_CALL
    if not isinstance(call, ast.Call) or not (call.keywords or left_out) or not is_spread:
        yield _noted(head + text, note)
        return
    opening = _code(ast.Call(call.func, [], []))[:-1]
    yield _noted(f"{head}{'' if call is value else 'await '}{opening}", note)
    yield from (f"{_INDENT}{_code(each)}," for each in call.args)
    yield from (_noted(f"{_INDENT}{_code(each)},", recipe.notes.get(each, "")) for each in call.keywords)
    yield from (_noted(f"{_INDENT}# {_code(each)},", f"{OPTIONAL} {recipe.notes[each]}") for each in left_out)
    yield ")"


def _noted(line: str, note: str) -> str:
    return f"{line}  # {escaped(note)}" if note else line


def _code(node: ast.AST) -> str:
    """With double quotes, where that is sure to change nothing."""
    text = ast.unparse(node)
    return text if '"' in text or "\\" in text else text.replace("'", '"')
