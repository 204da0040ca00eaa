"""The chat models and HTTP clients that the user's middleware code can reach."""

from types import FunctionType
from typing import Any

from stacklint.snapshot.options import Referent
from stacklint.worker.describe.stack.hooks import hook_names, user_function
from stacklint.worker.describe.stack.wrapped import peeled
from stacklint.worker.library.classes import is_a
from stacklint.worker.providers import replies_in_blocks
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import values_named_by

_PACKAGES = ("langchain_core", "requests", "httpx", "httpx2", "urllib3", "openai", "anthropic")


def describe_referents(layer: Any) -> dict[str, Referent]:
    """By the name under which the code knows each. A name that stands for two different things is left out."""
    functions = [user_function(layer, hook)[0] for hook in hook_names(layer)]
    functions = [each for each in functions if isinstance(each, FunctionType) and definition_of(each)]
    found: dict[str, set[Referent]] = {}
    seen = set(functions)
    for function in functions:
        for name, value in values_named_by(function, layer):
            value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
            if isinstance(value, FunctionType):
                if value not in seen and definition_of(value):
                    seen.add(value)
                    functions.append(value)
            elif referent := _describe(value):
                found.setdefault(name, set()).add(referent)
    return {name: referents.pop() for name, referents in found.items() if len(referents) == 1}


def _describe(value: Any) -> Referent | None:
    layers = list(peeled(value))
    classes = ((str(base.__module__).partition(".")[0], base.__name__) for base in type(layers[-1]).__mro__)
    lineage = tuple(f"{package}.{name}" for package, name in classes if package in _PACKAGES)
    if not is_a(layers[-1], "BaseChatModel"):
        return Referent(lineage) if lineage else None
    configs = [layer.config for layer in layers if is_a(layer, "RunnableBindingBase")]
    tags = [*(layers[-1].tags or ()), *(tag for config in configs for tag in config.get("tags") or ())]
    # A chain may end in a parser, whose result is no reply.
    is_parsed = any(is_a(layer, "RunnableSequence") and not is_a(layer.last, "BaseChatModel") for layer in layers)
    return Referent(lineage, tuple(map(str, tags)), not is_parsed and replies_in_blocks(layers[-1]))
