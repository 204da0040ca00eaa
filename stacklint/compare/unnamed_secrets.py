"""An older lock holds `<secret>` where a newer one holds `$NAME`. That is no change."""

import re
from typing import Any

import msgspec

from stacklint.compare.lockfile import LockedTarget
from stacklint.secrets import UNNAMED

_NAME = re.compile(r"\$[A-Za-z_]\w*")


def with_names_of_secrets(old: LockedTarget, new: LockedTarget) -> LockedTarget:
    if UNNAMED.encode() not in msgspec.json.encode(old):
        return old
    return msgspec.convert(_named(msgspec.to_builtins(old), msgspec.to_builtins(new)), LockedTarget)


def _named(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _named(item, new.get(key)) for key, item in old.items()}
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return [*map(_named, old, new), *old[len(new) :]]
    is_unnamed = isinstance(old, str) and isinstance(new, str) and UNNAMED in old
    return new if is_unnamed and _NAME.sub(UNNAMED, new) == _NAME.sub(UNNAMED, old) else old
