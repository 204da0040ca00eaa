"""Compiling the user's code: as it is written, or rewritten if a step has failed in an earlier start of the job."""

import __future__

import ast
import contextlib
import gc
from collections.abc import Iterable
from types import CodeType, FunctionType

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up.blanks import with_blanks_filled
from stacklint.worker.load.skipping.rewriting import Rewriter
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import Code, first_line
from stacklint.worker.source.functions import codes_in

_swapped: set[ast.AST] = set()


def is_rewriting() -> bool:
    return current.job.start.is_rewriting


def was_rewritten(code: Code) -> bool:
    return is_rewriting() or not _swapped.isdisjoint(code.scopes)


def compiled(source: Source, statements: list[ast.stmt]) -> CodeType:
    """A module's statements, or some of them."""
    if is_rewriting() and source.tree:
        with contextlib.suppress(SyntaxError, RecursionError):  # Python limits how deeply blocks may nest.
            return _compiled(source, Rewriter(Code(source, source.tree), None, goal.chain).block(statements))
    return _compiled(source, statements)


def rewrite_functions(functions: Iterable[Code]) -> None:
    """Give the functions that we are about to call their rewritten code."""
    own = [each for each in functions if isinstance(each.node, FunctionNode)]
    _swapped.update(each.node for each in own)
    for function in own:
        rewriter = Rewriter(function, None if is_rewriting() else _swapped, goal.chain)
        with contextlib.suppress(SyntaxError, RecursionError):
            whole = _compiled(function.source, [rewriter.around(function.top_statement)])
            codes = {(each.co_firstlineno, each.co_name): each for each in codes_in(whole)}
            # A function around it defines it anew at each call.
            for holder in (function, *(function.at(scope) for scope in function.scopes[:-1])):
                for live in live_functions(holder):
                    code = codes[live.__code__.co_firstlineno, live.__code__.co_name]
                    if code.co_freevars == live.__code__.co_freevars:
                        live.__code__ = code


def live_functions(definition: Code) -> list[FunctionType]:
    """Found by their code, since a decorator may have put anything under their name."""
    wanted = definition.source.path, first_line(definition.node), getattr(definition.node, "name", "")
    functions = (each for each in gc.get_objects() if type(each) is FunctionType)
    return [f for f in functions if (f.__code__.co_filename, f.__code__.co_firstlineno, f.__code__.co_name) == wanted]


def _compiled(source: Source, statements: list[ast.stmt]) -> CodeType:
    top = source.tree.body if source.tree else []
    futures = (each for node in top if getattr(node, "module", "") == "__future__" for each in ast.walk(node))
    flags = __future__.annotations.compiler_flag * any(getattr(each, "name", "") == "annotations" for each in futures)
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if source.cells else 0
    statements = with_blanks_filled(source, statements)
    code: CodeType = compile(ast.Module(statements, []), source.path, "exec", flags, dont_inherit=True)
    return code
