"""Whether what a server passes to a factory, and no scenario has fixed, may decide who reaches a tool."""

import ast
from collections.abc import Iterator, Sequence

from stacklint.snapshot import Assumption, Problem, Site
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.factories import deciding_parts, harmless_parts
from stacklint.syntax.scopes import last_name
from stacklint.worker.load.factories import USER_KEY
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.dependence import WHOLE, Dependence, Focus
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import Code, at_site
from stacklint.worker.spy.profiles import has_profiles

_OF_CONFIG = ("metadata", "tags")
_READING_STORE = ("get", "aget", "search", "asearch", "list_namespaces", "alist_namespaces")
_USER = "the signed-in user"


def decided_by_request(sites: Sequence[Site], *, may_ask: bool) -> Problem | None:
    """`sites` led to a constructor. What a tool or a node is made from matters only if its code `may_ask`."""
    is_asked = current.job.has_policy and bool(assumptions.configured or assumptions.incomplete)
    call = at_site(sites[0]) if sites and is_asked else None
    if call is None or not isinstance(call.node, ast.Call):
        return None
    reads = _RequestReads(sites, may_ask=may_ask)
    tools = [*call.node.args[1:2], *(each.value for each in call.node.keywords if each.arg == "tools")]
    for part in deciding_parts(call.node, has_profiles=has_profiles()):
        reads.of(call.at(part), Focus(members=part in tools and not may_ask))
    if reads.has_given_up:
        for code in filter(None, map(at_site, sites)):
            reads.note_all_in(code.at(code.scope))
    if not reads.found:
        return None
    what, code = reads.found[0]
    advice = f"give each kind of user a scenario, with `context.{USER_KEY}`" if what == _USER else ""
    message = f"the factory may choose its tools or guards by {what}, which each request sets anew"
    return Problem(message, advice, code.place, "signed-in" if what == _USER else "depends")


class _RequestReads(Dependence):
    """Notes each read of the request that flows into an expression."""

    def __init__(self, stack: Sequence[Site], *, may_ask: bool) -> None:
        super().__init__(stack, {})
        self._stack, self._may_ask = stack, may_ask
        self.found: list[tuple[str, Code]] = []

    def note_all_in(self, code: Code) -> None:
        for node in ast.walk(code.node):
            self._note(code.at(node))

    def _note(self, code: Code) -> None:
        self.found += [(what, code)] if (what := self._read_at(code)) else []

    def _expression(self, code: Code, focus: Focus) -> Iterator[Assumption]:
        if code.node in harmless_parts(code.source.parents.get(code.node, code.node), has_profiles=has_profiles()):
            return
        self._note(code)
        yield from super()._expression(code, focus)
        if isinstance(code.node, ast.Lambda):
            yield from self._expression(code.at(code.node.body), WHOLE)

    def _written(self, code: Code, name: str, focus: Focus) -> Iterator[Assumption]:
        """A function or a class inside the factory holds the values that it names."""
        is_new = (code.node, focus) not in self._seen
        yield from super()._written(code, name, focus)
        is_inner = isinstance(code.node, FunctionNode | ast.ClassDef) and isinstance(code.scope, FunctionNode)
        is_tool = "tool" in map(last_name, getattr(code.node, "decorator_list", ()))
        if is_new and is_inner and (self._may_ask or not is_tool) and not harmless_parts(code.node, has_profiles=False):
            for each in {node.id for node in ast.walk(code.node) if isinstance(node, ast.Name)}:
                yield from self._name(code, each, WHOLE)

    def _read_at(self, code: Code) -> str:
        has_user = USER_KEY in (current.job.context or ())
        match code.node:
            case ast.Constant(value=str(key)) | ast.Attribute(attr=key) if key.startswith("langgraph_auth_"):
                return "" if has_user else _USER
            case ast.Attribute(value=owner, attr="user" | "ensure_user"):
                is_context = last_name(owner) == "context"
                return _USER if not (has_user or is_context) and self._is_from_server(code.at(owner)) else ""
            case ast.Call(func=ast.Attribute(value=owner)) if "store" in last_name(owner).lower():
                return "what is in the store" if called_name(code.node) in _READING_STORE else ""
            case (
                ast.Subscript(value=owner, slice=ast.Constant(value=key))
                | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[ast.Constant(value=key), *_])
            ) if key in _OF_CONFIG:
                return f"the `{key}` of the config" if self._is_from_server(code.at(owner)) else ""
        return ""

    def _is_from_server(self, code: Code) -> bool:
        origin = Dependence(self._stack, {}, is_failure=True)
        origin._calls |= self._calls
        return any(each.kind == "argument" for each in origin.of(code)) or origin.has_given_up
