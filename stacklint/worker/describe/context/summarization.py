"""When each summarizer in a stack fires."""

import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

from stacklint.snapshot.context import Clause, Summarizer
from stacklint.snapshot.hooks import Override
from stacklint.worker.describe.values import override_of
from stacklint.worker.library import detect, names, releases
from stacklint.worker.library.classes import library_base
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.tree import LiveAgent

_CLASS = "SummarizationMiddleware"
_OLD_KEYWORDS = ("max_tokens_before_summary", "messages_to_keep", "history_path_prefix")
_HOOKS = ("before_model", "abefore_model", "wrap_model_call", "awrap_model_call")
_TRIM = "trim_tokens_to_summarize"
_WRITES_THE_SUMMARY = re.compile("trim|create_summary")


def describe_summarizers(agent: LiveAgent) -> Iterator[Summarizer]:
    for layer in agent.middleware:
        if library_class := library_base(layer, _CLASS):
            yield _describe(layer, library_class)


def _describe(layer: Any, library_class: type) -> Summarizer:
    engine, creation = releases.summarizer_engine(layer), creation_of(layer)
    window = None if releases.has_fixed_trigger(engine) else names.SUMMARIZER_WINDOW.of(engine)()
    clauses = tuple(_clause(limits, window) for limits in releases.trigger_clauses(engine))
    is_deep = library_class.__module__.startswith("deepagents.")
    accepted = {*_OLD_KEYWORDS, *_parameters(library_class), *_parameters(type(layer))}
    return Summarizer(
        str(layer.name),
        clauses,
        stock=is_deep and not (creation and creation.direct),
        window=window,
        ignored_keywords=tuple(name for name in creation.arguments if name not in accepted) if creation else (),
        guards_window=is_deep and (names.OVER_BUDGET.is_in(layer) or detect.guards_window()),
        has_own_test=_has_own_test(layer, library_class),
        overrides=tuple(_overrides(layer, library_class)),
        default_trim=_default_trim(layer, engine, library_class),
        kept_tokens=_kept_tokens(engine, window),
        saves_history=is_deep,
    )


def _default_trim(layer: Any, engine: Any, library_class: type) -> int | None:
    parameter, creation = inspect.signature(library_class.__init__).parameters.get(_TRIM), creation_of(layer)  # type: ignore[misc]
    if parameter is None or creation is None or _TRIM in creation.arguments:
        return None
    replaced = (name for base in type(layer).__mro__ if definition_of(base) for name in vars(base))
    if any(hasattr(library_class, name) and _WRITES_THE_SUMMARY.search(name) for name in replaced):
        return None
    limit: int | None = getattr(engine, _TRIM)
    return limit if limit == parameter.default else None


def _kept_tokens(engine: Any, window: int | None) -> int:
    if releases.has_fixed_trigger(engine):
        return 0
    unit, amount = engine.keep
    return int(amount * {"tokens": 1, "fraction": window or 0}.get(unit, 0))


def _clause(limits: Mapping[str, Any], window: int | None) -> Clause:
    tokens, fraction = limits.get("tokens"), limits.get("fraction")
    if fraction and window and int(window * fraction) > (tokens or 0):
        return Clause(int(window * fraction), limits.get("messages"), float(fraction))
    return Clause(None if tokens is None else int(tokens), limits.get("messages"))


def _parameters(owner: Any) -> list[str]:
    return list(inspect.signature(owner.__init__).parameters)


def _has_own_test(layer: Any, library_class: type) -> bool:
    if type(layer) is library_class or releases.has_fixed_trigger(layer):
        return False
    return names.SHOULD_SUMMARIZE.of(type(layer)) is not names.SHOULD_SUMMARIZE.of(library_class)


def _overrides(layer: Any, library_class: type) -> Iterator[Override]:
    for name in _HOOKS:
        if (method := getattr(type(layer), name)) is not getattr(library_class, name):
            yield override_of(name, method)
