"""Keys that switch a feature on, as in `if os.getenv("SEARCH_API_KEY")`. A placeholder would choose for the user."""

import ast
import contextlib
from collections.abc import Iterable

from stacklint.secrets import names_credential
from stacklint.snapshot import Source
from stacklint.syntax.scopes import last_name
from stacklint.worker import spy
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.runtime import credentials
from stacklint.worker.runtime.environment import VariableRead
from stacklint.worker.runtime.restarts import may_start_again, start_again
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import Code, at_frame
from stacklint.worker.source.handlers import leaves, only_reports
from stacklint.worker.source.search import files_mentioning


def placeholder_unless_optional(lookup: VariableRead) -> str | None:
    name = lookup.name
    is_asked_for = lookup.by_user and lookup.ways and not lookup.default and names_credential(name)
    if is_asked_for and name not in current.job.start.variables and not spy.probing.get():
        code = at_frame(lookup.reader)
        if code and _is_switch(code, name):
            assumptions.optional_keys[name] = code.source.path
            return None
    return credentials.placeholder_for(lookup)


def start_again_with_keys() -> None:
    """For a build that fails without them: first with one key, then with all. Returns if none was left unset."""
    given, unset = current.job.start.variables, list(assumptions.optional_keys)
    if unset and may_start_again():
        start_again(variables=[*given, *(unset if any(map(names_credential, given)) else unset[:1])])


def may_hide_an_agent() -> bool:
    is_in_target = goal.source and goal.source.path in assumptions.optional_keys.values()
    return not spy.has_agent() or bool(is_in_target and not goal.only_named and goal.unreached())


def is_tested_as_switch(name: str, sources: Iterable[Source]) -> bool:
    """Whether these files test a constant or an attribute of this name, in any case, and go on either way."""
    mentioning = (source for source in sources if name.lower() in source.text.lower())
    nodes = [node for source in mentioning for node in source.nodes]
    return _are_switches(nodes, {node for node in nodes if _spelling(node).lower() == name.lower()})


def _is_switch(read: Code, variable: str) -> bool:
    """Whether the project tests the value, or the name that it is stored under, and goes on either way."""
    statement = read.statement
    value = getattr(statement, "value", None)
    is_truth = isinstance(value, ast.Compare | ast.UnaryOp) or (
        isinstance(value, ast.Call) and last_name(value) == "bool"
    )
    if is_truth and _holds(value, {read.node}):  # Only whether it is set is kept, for whichever file tests that.
        return True
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    is_stored = isinstance(statement, ast.Assign | ast.AnnAssign) and _holds(statement.value, {read.node})
    names = {last_name(each) for each in targets if each and is_stored} - {""}
    is_local = all(isinstance(each, ast.Name) for each in targets) and not isinstance(read.scope, ast.Module)
    # In another file, a name such as `api_key` may be anything's.
    telling = [name for name in names if not is_local and (name.isupper() or name.upper() == variable)]
    with current.recorder.unrecorded() if current.recorder else contextlib.nullcontext():  # No input until imported.
        sources = {source.path: source for name in telling for source in files_mentioning(name)}
    nodes = [node for source in (sources | {read.source.path: read.source}).values() for node in source.nodes]
    uses = {read.node, *(each for each in (ast.walk(read.scope) if is_local else nodes) if _spelling(each) in names)}
    return _are_switches(nodes, uses)


def _spelling(node: ast.AST) -> str:
    return last_name(node) if isinstance(node, ast.Name | ast.Attribute) else ""


def _are_switches(nodes: Iterable[ast.AST], uses: set[ast.AST]) -> bool:
    choices = [each for each in nodes if isinstance(each, ast.If | ast.IfExp) and _holds(each.test, uses)]
    blocks = (block for each in choices if isinstance(each, ast.If) for block in (each.body, each.orelse) if block)
    return not any(leaves(block[-1]) for block in blocks) and any(_switches_on(each, uses) for each in choices)


def _switches_on(choice: ast.If | ast.IfExp, uses: set[ast.AST]) -> bool:
    """Whether some code runs only with the key. To fetch a missing key from elsewhere switches nothing on."""
    if isinstance(choice, ast.IfExp):
        return True
    is_negated = any(
        _holds(node, uses) and (isinstance(node, ast.UnaryOp) or ast.unparse(node).endswith(("is None", "== ''")))
        for node in ast.walk(choice.test)
        if isinstance(node, ast.UnaryOp | ast.Compare)
    )
    with_key, without = (choice.orelse, choice.body) if is_negated else (choice.body, choice.orelse)
    return not all(map(only_reports, with_key)) or any(isinstance(each, ast.Return | ast.Continue) for each in without)


def _holds(value: ast.expr | None, parts: set[ast.AST]) -> bool:
    """Whether the value is true or false with one of the parts."""
    match value:
        case _ if value in parts:
            return True
        case ast.UnaryOp(operand=inner) | ast.NamedExpr(value=inner) | ast.Compare(left=inner):
            return _holds(inner, parts)
        case ast.Call(func=ast.Name(id="bool"), args=[inner]) | ast.Call(func=ast.Attribute(value=inner, attr="strip")):
            return _holds(inner, parts)
        case ast.BoolOp(values=values):
            return any(_holds(each, parts) for each in values)
    return False
