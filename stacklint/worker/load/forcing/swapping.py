"""Giving the user's live functions their rewritten code, and running rewritten statements of a module."""

import __future__

import ast
import gc
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType

from stacklint.syntax.builders import FunctionNode
from stacklint.worker.load.assuming.code import Code, first_line
from stacklint.worker.load.forcing.rewriting import Rewriter

_lenient: set[ast.AST] = set()


def make_lenient(functions: Iterable[Code]) -> bool:
    """Whether any was not lenient yet."""
    new = [each for each in functions if isinstance(each.node, FunctionNode) and each.node not in _lenient]
    _lenient.update(each.node for each in new)
    for function in new:
        statement = Rewriter(function, _lenient).around(function.top_statement)
        compiled = {
            (each.co_firstlineno, each.co_name): each for each in _inside(compiled_block(function, [statement]))
        }
        # A function around it defines it anew at each call.
        for holder in (function, *(function.at(scope) for scope in function.scopes[:-1])):
            for live in live_functions(holder):
                code = compiled[live.__code__.co_firstlineno, live.__code__.co_name]
                if code.co_freevars == live.__code__.co_freevars:
                    live.__code__ = code
    return bool(new)


def lenient_block(code: Code, statements: list[ast.stmt]) -> CodeType:
    return compiled_block(code, Rewriter(code, _lenient).block(statements))


def compiled_block(code: Code, statements: list[ast.stmt]) -> CodeType:
    imports = (node for node in code.source.nodes if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | (__future__.annotations.compiler_flag if any(imports) else 0)
    module = ast.fix_missing_locations(ast.Module(statements, []))
    compiled: CodeType = compile(module, code.source.path, "exec", flags, dont_inherit=True)
    return compiled


def live_functions(definition: Code) -> list[FunctionType]:
    """Found by their code, since a decorator may have put anything under their name."""
    wanted = definition.source.path, first_line(definition.node), getattr(definition.node, "name", "")
    functions = (each for each in gc.get_objects() if type(each) is FunctionType)
    return [f for f in functions if (f.__code__.co_filename, f.__code__.co_firstlineno, f.__code__.co_name) == wanted]


def _inside(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _inside(constant)
