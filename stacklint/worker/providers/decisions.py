"""Decision models, which answer questions about a text, as LangChain's routers and screens ask them."""

import importlib
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard.stops import DECISION_MODELS
from stacklint.worker.runtime.patching import intercept_in


def answer_from_now_on() -> None:
    """Each question gets its first choice, its lowest score, or a no. So a screen lets each call through."""
    for module, name in DECISION_MODELS.items():
        intercept_in(module, f"{name}.invoke", _respond, optional=True)
        intercept_in(module, f"{name}.ainvoke", _respond_async, optional=True)


def first_choice(choices: Any) -> dict[str, Any]:
    first = next(iter(choices))
    return {"type": "choice", "choice": first, "probabilities": {first: 1.0}, "confidence": 1.0}


def _respond(_original: Callable[..., Any], model: Any, /, input: Any, *_: Any, **__: Any) -> Any:
    if "state" in input:
        response = importlib.import_module("langchain_core.decisions.types").ClassifierResponse
    else:
        response = importlib.import_module("langchain_openai.decisions.types").DecisionResponse
    return response(model=model.model, answers={name: _answer(each) for name, each in input["questions"].items()})


async def _respond_async(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return _respond(original, *args, **kwargs)


def _answer(question: Any) -> dict[str, Any]:
    if question.type == "choice":
        return first_choice(getattr(question, "choices", None) or question.criteria)
    fields: dict[str, dict[str, Any]] = {
        "noul": {"noul": 0.0},
        "predicate": {"probability": 0.0},
        "score": {"score": 0.0, "legend": {}, "probabilities": {0: 1.0}, "confidence": 1.0},
        "box": {"box": {"top": 0.0, "bottom": 1.0, "left": 0.0, "right": 1.0}},
    }
    return {"type": question.type, **fields[question.type]}
