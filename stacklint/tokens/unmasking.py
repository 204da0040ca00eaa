"""A secret costs what its value does, and not what its mask does."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, TypeVar

Holder = TypeVar("Holder")


def unmasked(holder: Holder, masks: Mapping[str, str]) -> Holder:
    """A copy with the secrets' values in place of their masks. Only counts may be taken from it."""
    if not masks:
        return holder
    pattern = re.compile("|".join(map(re.escape, sorted(masks, key=len, reverse=True))))

    def restored(value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda found: masks[found[0]], value)
        if isinstance(value, dict):
            return {key: restored(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(restored, value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            shown = ("name", "source", "model")
            fields = (each.name for each in dataclasses.fields(value) if each.name not in shown)
            return dataclasses.replace(value, **{name: restored(getattr(value, name)) for name in fields})
        return value

    result: Holder = restored(holder)
    return result
