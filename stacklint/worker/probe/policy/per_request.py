"""Whether what a server passes to a factory, and no scenario has fixed, may decide who reaches a tool."""

import ast
from collections.abc import Iterator, Sequence

from stacklint.snapshot import Assumption, Problem, Site
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.factories import deciding_parts, harmless_parts
from stacklint.syntax.scopes import last_name
from stacklint.worker.load import request_parts
from stacklint.worker.load.made_up.dependence import WHOLE, Dependence, Focus
from stacklint.worker.load.request_parts import SIGNED_IN_USER, USER_KEY
from stacklint.worker.source.code import Code, at_site
from stacklint.worker.spy.profiles import has_profiles


def decided_by_request(sites: Sequence[Site], *, may_ask: bool) -> Problem | None:
    """`sites` led to a constructor. What a tool or a node is made from matters only if its code `may_ask`."""
    call = at_site(sites[0]) if sites and request_parts.reads else None
    if call is None or not isinstance(call.node, ast.Call):
        return None
    reads = _RequestReads(sites, may_ask=may_ask)
    tools = [*call.node.args[1:2], *(each.value for each in call.node.keywords if each.arg == "tools")]
    for part in deciding_parts(call.node, has_profiles=has_profiles()):
        reads.of(call.at(part), Focus(members=part in tools and not may_ask))
    if reads.has_given_up:
        reads.found += reads.every.values()
    if not reads.found:
        return None
    what, code = reads.found[0]
    advice = f"give each kind of user a scenario, with `context.{USER_KEY}`" if what == SIGNED_IN_USER else ""
    message = f"the factory may choose its tools or guards by {what}, which each request sets anew"
    return Problem(message, advice, code.place, "signed-in" if what == SIGNED_IN_USER else "depends")


class _RequestReads(Dependence):
    """Notes each read of the request that flows into an expression."""

    def __init__(self, stack: Sequence[Site], *, may_ask: bool) -> None:
        super().__init__(stack, {})
        self._may_ask = may_ask
        codes = ((at_site(site), what) for site, what in request_parts.reads.items())
        self.every = {_expression_of(code.node): (what, code) for code, what in codes if code}
        self.found: list[tuple[str, Code]] = []

    def _expression(self, code: Code, focus: Focus) -> Iterator[Assumption]:
        if code.node in harmless_parts(code.source.parents.get(code.node, code.node), has_profiles=has_profiles()):
            return
        self.found += [self.every[code.node]] if code.node in self.every else []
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


def _expression_of(node: ast.AST) -> ast.AST:
    """Python puts a test of truth, and a step of a loop, down to the whole statement."""
    parts = (getattr(node, name, None) for name in ("test", "iter", "subject")) if isinstance(node, ast.stmt) else ()
    return next(filter(None, parts), node)
