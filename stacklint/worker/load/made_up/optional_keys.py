"""Keys that switch a feature on, as in `if os.getenv("SEARCH_API_KEY")`. A placeholder would choose for the user."""

import ast

from stacklint.secrets import names_credential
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


def placeholder_unless_optional(lookup: VariableRead) -> str | None:
    name = lookup.name
    is_asked_for = lookup.by_user and lookup.ways and not lookup.default and names_credential(name)
    if is_asked_for and name not in current.job.start.variables and not spy.probing.get():
        code = at_frame(lookup.reader)
        if code and _is_switch(code):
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


def _is_switch(read: Code) -> bool:
    """Whether the file tests the value, or the name that it is stored under, and goes on either way."""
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
    near = ast.walk(read.scope) if all(isinstance(each, ast.Name) for each in targets) else read.source.nodes
    uses = {
        read.node,
        *(each for each in near if isinstance(each, ast.Name | ast.Attribute) and last_name(each) in names),
    }
    choices = [each for each in read.source.nodes if isinstance(each, ast.If | ast.IfExp) and _holds(each.test, uses)]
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
