"""Recognising the libraries' classes by the names in the catalogue, whatever the installed release calls them."""

import functools
import importlib.metadata
import inspect
import operator
import sys
from typing import Any

from stacklint.snapshot.catalogue import CHECKED_RELEASES, CLASSES
from stacklint.worker.runtime.frames import definition_of

_NAME = operator.attrgetter("__name__")
_HOMES = {
    name: [module for module, own in CLASSES.items() if name in own] for names in CLASSES.values() for name in names
}


def is_a(value: Any, class_name: str) -> bool:
    """`isinstance` by name, for classes of packages that may not be installed."""
    lineage = type(value).__mro__
    if class_name in map(_NAME, lineage):
        return True
    return class_name in _HOMES and any(_exported(module, class_name) in lineage for module in _HOMES[class_name])


def public_name(base: type, instance: Any) -> str:
    """The catalogue's name for a class. A private one without any goes by the name of its middleware."""
    if name := _catalogued_name(base):
        return name
    is_private = base.__name__.startswith("_") and type(instance) is base
    return str(getattr(instance, "name", base.__name__)) if is_private else base.__name__


def require_known(instance: Any) -> None:
    """Raises if it may be of a catalogued class that this release has renamed, which no rule would recognise."""
    for base in filter(_is_exported, type(instance).__mro__):
        package = base.__module__.partition(".")[0]
        is_new = package in CHECKED_RELEASES and base.__name__[0] != "_" and not _catalogued_name(base)
        if is_new and (missing := _missing_from(package)):
            raise LookupError(f"`{base.__name__}` is not known, and {package} has no `{missing[0]}`")


def version_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]


@functools.cache
def _missing_from(package: str) -> list[str]:
    if version_numbers(importlib.metadata.version(package)) < version_numbers(CHECKED_RELEASES[package]):
        return []
    modules = (module for module in CLASSES if module.startswith(f"{package}."))
    return [name for module in modules for name in CLASSES[module] if _exported(module, name) is None]


def _catalogued_name(base: type) -> str | None:
    names = [base.__name__] if base.__name__ in _HOMES else _HOMES
    return next((name for name in names if any(_exported(module, name) is base for module in _HOMES[name])), None)


def _exported(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), "__dict__", {}).get(name)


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
    return _exported(base.__module__, base.__name__) is base
