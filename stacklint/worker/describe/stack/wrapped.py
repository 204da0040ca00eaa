"""A chat model inside one of LangChain's wrappers, such as `with_retry` makes."""

from collections.abc import Iterator
from typing import Any

from stacklint.worker.library.classes import is_a, is_configurable_model

_MADE_BY = {
    "RunnableRetry": "with_retry",
    "RunnableWithFallbacks": "with_fallbacks",
    "RunnableBinding": "bind",
    "RunnableConfigurableFields": "configurable_fields",
    "RunnableConfigurableAlternatives": "configurable_alternatives",
    "RunnableSequence": "with_structured_output",
}


def peeled(model: Any) -> Iterator[Any]:
    """A runnable and each one inside it, outermost first. Of a chain, the step that holds a chat model."""
    yield model
    if is_a(model, "RunnableBindingBase"):
        yield from peeled(model.bound)
    elif is_a(model, "RunnableWithFallbacks"):
        yield from peeled(model.runnable)
    elif is_a(model, "DynamicRunnable"):
        yield from peeled(model.default)
    elif is_a(model, "RunnableSequence"):
        steps = (list(peeled(step)) for step in model.steps)
        yield from next((step for step in steps if is_a(step[-1], "BaseChatModel")), ())


def bare(model: Any) -> Any:
    return list(peeled(model))[-1]


def wrapping_method(model: Any) -> str | None:
    """The function, or the method of a chat model, that gives such an object. None for a plain model."""
    if is_configurable_model(model):
        return "init_chat_model"
    method = next((method for name, method in _MADE_BY.items() if is_a(model, name)), None)
    if method == "bind":
        return "bind_tools" if "tools" in model.kwargs else "bind" if model.kwargs else "with_config"
    return method
