"""When each summarizer in a stack fires."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from stacklint.snapshot.context import Clause, Summarizer
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.tree import LiveAgent, is_a
from stacklint.worker.tracing.frames import definition_of

_CLASSES = ("SummarizationMiddleware", "_DeepAgentsSummarizationMiddleware")
_OLD_KEYWORDS = ("max_tokens_before_summary", "messages_to_keep", "history_path_prefix")
_HOOKS = ("before_model", "abefore_model", "wrap_model_call", "awrap_model_call")


def describe_summarizers(agent: LiveAgent) -> Iterator[Summarizer]:
    for layer in agent.middleware:
        if library_class := _library_class(layer):
            yield _describe(layer, library_class)


def _library_class(layer: Any) -> type | None:
    return next((base for base in type(layer).__mro__ if base.__name__ in _CLASSES and not definition_of(base)), None)


def _describe(layer: Any, library_class: type) -> Summarizer:
    engine = getattr(layer, "_lc_helper", layer)  # deepagents' class wraps LangChain's.
    window, creation = engine._get_profile_limits(), creation_of(layer)
    clauses = tuple(_clause(limits, window) for limits in engine._trigger_clauses)
    accepted = {*_OLD_KEYWORDS, *_parameters(library_class), *_parameters(type(layer))}
    return Summarizer(
        str(layer.name),
        None if _decides_itself(layer, library_class) else clauses,
        stock=is_a(layer, "_DeepAgentsSummarizationMiddleware") and not (creation and creation.direct),
        window=window,
        ignored_keywords=tuple(name for name in creation.arguments if name not in accepted) if creation else (),
        guards_window=hasattr(layer, "_over_budget"),
    )


def _clause(limits: Mapping[str, Any], window: int | None) -> Clause:
    tokens, fraction = limits.get("tokens"), limits.get("fraction")
    if fraction and window and int(window * fraction) > (tokens or 0):
        return Clause(int(window * fraction), limits.get("messages"), float(fraction))
    return Clause(None if tokens is None else int(tokens), limits.get("messages"))


def _parameters(owner: Any) -> list[str]:
    return list(inspect.signature(owner.__init__).parameters)


def _decides_itself(layer: Any, library_class: type) -> bool:
    """A subclass has its own test, or a hook that does not hand over to the library's."""
    own = {
        name: method
        for name in ("_should_summarize", *_HOOKS)
        if (method := getattr(type(layer), name)) is not getattr(library_class, name)
    }
    names_used = {name: getattr(getattr(method, "__code__", None), "co_names", ()) for name, method in own.items()}
    return "_should_summarize" in own or any(name not in used for name, used in names_used.items())
