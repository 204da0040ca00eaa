"""The settings of the libraries' limits, retries, error handlers, screens and shells."""

import inspect
import os
from typing import Any

from stacklint.snapshot.options import ANY_ERROR, ErrorKind, Options, Retry
from stacklint.worker.describe.stack.hooks import written_function
from stacklint.worker.library import names
from stacklint.worker.library.classes import library_base
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import subclasses_of


def describe_options(layer: Any) -> Options:
    def is_a(*classes: str) -> bool:
        return any(library_base(layer, name) for name in classes)

    if is_a("ModelCallLimitMiddleware", "ToolCallLimitMiddleware"):
        tool = layer.tool_name if is_a("ToolCallLimitMiddleware") else None
        return Options(_names([tool] if tool else None), _number(layer.thread_limit), _number(layer.run_limit))
    if is_a("ToolRetryMiddleware", "ModelRetryMiddleware"):
        tools = names.RETRIED_TOOLS.of(layer) if is_a("ToolRetryMiddleware") else None
        retry = Retry(layer.max_retries + 1, _errors(layer.retry_on), layer.on_failure in ("error", "raise"))
        handlers = tuple(map(written_function, filter(callable, [layer.on_failure])))
        return Options(_names(tools), retry=retry, error_handlers=handlers)
    if is_a("ToolErrorMiddleware"):
        handlers = tuple(written_function(each) for each in (layer.on_error, layer.aon_error) if each)
        return Options(_names(names.HANDLED_TOOLS.of(layer)), error_handlers=handlers)
    if is_a("LLMToolEmulator"):
        return Options(None if layer.emulate_all else _names(layer.tools_to_emulate))
    if is_a("OpenAIAutoModeMiddleware"):
        return Options(_names(layer.tool_names))
    if is_a("AutoModeMiddleware"):
        return Options(_names(getattr(tool, "name", tool).strip() for tool in layer.config.tools))
    if is_a("ShellToolMiddleware"):
        return Options(folder=_folder(names.SHELL_WORKSPACE.of(layer)))
    if is_a("FilesystemFileSearchMiddleware", "FilesystemClaudeTextEditorMiddleware"):
        return Options(folder=_folder(layer.root_path))
    return Options()


def _names(tools: Any) -> tuple[str, ...] | None:
    # Whatever is no string, such as a function, equals no name.
    return None if tools is None else tuple(sorted(_name(tool) for tool in tools))


def _name(tool: Any) -> str:
    return str.__str__(tool) if isinstance(tool, str) else f"<{type(tool).__name__} {getattr(tool, 'name', '')}>"


def _number(limit: Any) -> int | None:
    return limit if isinstance(limit, int) else None


def _folder(path: Any) -> str | None:
    return os.path.realpath(path) if path else None


def _errors(retry_on: Any) -> tuple[ErrorKind, ...] | None:
    if isinstance(retry_on, tuple):
        return tuple(map(_kind, retry_on))
    if isinstance(retry_on, type):  # It is called like a predicate, and what it returns is true.
        return (ANY_ERROR,)
    return (ANY_ERROR,) if inspect.isfunction(retry_on) and not definition_of(retry_on) else None


def _kind(error: type) -> ErrorKind:
    if issubclass(Exception, error):
        return ANY_ERROR
    below = {each.__name__ for each in subclasses_of(error)}
    return ErrorKind(tuple(base.__name__ for base in error.__mro__[:-1]), tuple(sorted(below)))
