"""Answering a whole command from the cache. This module is light, since a hit imports nothing else."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from stacklint.cache.answer import Answer
from stacklint.cache.store import Store
from stacklint.inputs.stamps import Stamps


def remembered(folder: Path, arguments: Sequence[str]) -> Answer | None:
    store = Store.existing(folder)
    found = store.get(list(arguments), Stamps()) if store else None
    return Answer(**found[0]) if found else None


def remember(store: Store, arguments: Sequence[str], answer: Answer, depends_on: dict[str, str]) -> None:
    store.put(list(arguments), asdict(answer), depends_on)
