"""What the installed agent libraries offer, so that imports which never ran can be checked too."""

import contextlib
import importlib
import pkgutil
import sys
from collections.abc import Iterable

from stacklint.snapshot import Source
from stacklint.worker.runtime import frames

_PACKAGES = {"langchain.agents": ("langchain", "deepagents"), "deepagents": ("deepagents",)}
"""Each with the words that make it worth importing."""


def library_exports(sources: Iterable[Source]) -> dict[str, tuple[str, ...]]:
    texts = [source.text for source in sources]
    packages = [name for name, words in _PACKAGES.items() if any(word in text for word in words for text in texts)]
    exports: dict[str, tuple[str, ...]] = {}
    for package in packages:
        with contextlib.suppress(Exception):
            if frames.is_user_file(importlib.import_module(package).__file__ or ""):
                continue
            exports |= {
                name: (*vars(module), *(each.name for each in pkgutil.iter_modules(vars(module).get("__path__", []))))
                for name, module in list(sys.modules.items())
                # A module with `__getattr__` may have any name.
                if f"{name}.".startswith(f"{package}.") and "__getattr__" not in vars(module)
            }
    return exports
