"""Recognising the libraries' classes without their private names."""

import inspect
import sys
from typing import Any

from stacklint.worker.runtime.frames import definition_of


def public_name(base: type, instance: Any) -> str:
    """A private class goes by the alias that its module exports, or else by the name of the middleware it plays."""
    if not base.__name__.startswith("_"):
        return base.__name__
    members = getattr(sys.modules.get(base.__module__), "__dict__", {})
    aliases = (name for name, value in members.items() if value is base and not name.startswith("_"))
    return next(aliases, str(getattr(instance, "name", base.__name__)) if type(instance) is base else base.__name__)


def library_base(instance: Any, name: str, package: str = "") -> type | None:
    """The nearest class of a library that has this public name. The user may have an unrelated class of that name."""
    # LangChain's decorators make classes in its own module, under any name that the user likes.
    own = (base for base in type(instance).__mro__ if base.__module__.startswith(package) and _is_exported(base))
    return next((base for base in own if public_name(base, instance) == name and not definition_of(base)), None)


def takes(owner: Any, parameter: str) -> bool:
    """Whether a function or a constructor has this parameter, which tells releases apart."""
    return parameter in inspect.signature(owner.__init__ if inspect.isclass(owner) else owner).parameters


def is_configurable_model(model: Any) -> bool:
    """What `init_chat_model` returns if it is given no model, or `configurable_fields`."""
    return any(base.__module__ == "langchain.chat_models.base" for base in type(model).__mro__)


def _is_exported(base: type) -> bool:
    return getattr(sys.modules.get(base.__module__), "__dict__", {}).get(base.__name__) is base
