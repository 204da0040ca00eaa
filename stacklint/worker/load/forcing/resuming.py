"""Importing the user's modules. One that works runs untouched; one that fails through our doing goes on leniently."""

import ast
import builtins
import importlib.machinery
import inspect
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from stacklint.worker import spy
from stacklint.worker.guard import failures
from stacklint.worker.load.assuming.code import Code, at_site
from stacklint.worker.load.assuming.standins import by_name
from stacklint.worker.load.forcing import leniency, steering
from stacklint.worker.load.forcing.excuses import site_of
from stacklint.worker.load.forcing.rewriting import RUNTIME
from stacklint.worker.load.forcing.swapping import lenient_block
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept

Wait = Callable[[Any], Any]


def install() -> None:
    intercept(importlib.machinery.SourceFileLoader, "exec_module", _execute_module)
    setattr(builtins, RUNTIME, SimpleNamespace(**vars(leniency) | vars(steering) | {"by_name": by_name}))


def resuming(run: Callable[[], object], path: str, namespace: dict[str, Any], wait: Wait | None = None) -> None:
    """`run` runs a module or one cell of a notebook."""
    try:
        run()
    except BaseException as error:
        own = (entry for entry in failures.entries(error) if entry.tb_frame.f_code.co_filename == path)
        failing = next((at_site(site_of(entry)) for entry in own), None)
        if failing is None or not (leniency.may_retry(error) or leniency.may_pass(error)):
            raise
    else:
        return
    statement = failing.at(failing.top_statement)
    spy.forget(lambda call: any(map(statement.holds, call.place.sites)))
    run_leniently(statement, _rest_from(statement), namespace, wait)


def run_leniently(code: Code, statements: list[ast.stmt], namespace: dict[str, Any], wait: Wait | None) -> None:
    result = eval(lenient_block(code, statements), namespace)
    if inspect.iscoroutine(result) and wait:
        wait(result)


def _rest_from(statement: Code) -> list[ast.stmt]:
    source, line = statement.source, statement.site.line
    body = source.tree.body if source.tree else []
    return [each for each in body if each.lineno >= line and source.cell_at(each.lineno) == source.cell_at(line)]


def _execute_module(original: Callable[..., None], loader: Any, module: ModuleType, /) -> None:
    if journal.job is None or not frames.is_user_file(loader.path):
        return original(loader, module)
    return resuming(lambda: original(loader, module), loader.path, vars(module))
