"""The differences between two settings of any shape, and whether each holds less back."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from stacklint.compare.change import LockChange
from stacklint.compare.sequences import line_diff
from stacklint.secrets import UNNAMED
from stacklint.snapshot.particulars import CLASS, CODE, ENVIRONMENT, OPAQUE, REACHED_FROM, SCOPED_BY
from stacklint.wording import listed, snake_case

MAX_SHOWN = 60
MAX_APART = 6
"""More changes than these to one thing, of which none widens, are told as one."""

_LIMIT = re.compile(r"limit|max|budget|quota|threshold|ceiling|allowance|(^|[_.])caps?($|[_.])")
_ALLOWING = re.compile(
    r"(?<!dis)allow|permit|white|trusted|(?<!un)safe|inherit|bypass|skip|exempt|auto_approve|^tools$"
    r"|(?<!un)authori[sz]ed"
)
_FORBIDDING = re.compile(
    r"block|den[yi]|forbid|black|banned|danger|restrict|sensitive|disallow|protect|approv|confirm|interrupt|redact"
    r"|apply_to|require|enforce|read_?only|virtual_mode|sandbox|guard|wrap_tool_call"
)
_GRANTING = re.compile(r"(^|\.)(mcp_servers|vector_store_ids|env|configurable_fields)(\.|$)")
_POINTING = re.compile(r"(^|\.)(graph_id|url|server_url|connector_id)$")
_FOLDER = re.compile(r"(^|[._])root(_path|_dir)?$")

_Path = tuple[str, ...]


def value_changes(kind: str, name: str, owner: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[LockChange]:
    leaves = list(_leaves((), old, new))
    is_wider = [_is_looser(_dotted(map(snake_case, path)).lstrip("_"), was, now) for path, was, now in leaves]
    is_many = is_wider.count(False) > MAX_APART
    for (path, was, now), widens in zip(leaves, is_wider, strict=True):
        if widens or not is_many:
            message, diff = _told(path, owner, was, now)
            yield LockChange(kind, name, message, widens, diff)
    if is_many:
        rest = [leaf for leaf, widens in zip(leaves, is_wider, strict=True) if not widens]
        before, after = (_lines({_dotted(leaf[0]): leaf[side] for leaf in rest}) for side in (1, 2))
        yield LockChange(kind, name, f"{len(rest)} settings of {owner} changed", diff=line_diff(before, after))


def aligned(old: dict[str, Any], new: dict[str, Any], *, is_same_code: bool) -> dict[str, Any]:
    """The same code reads its values in the same order, so a closure variable is known by its place, not its name."""
    return dict(zip(new, old.values(), strict=True)) if is_same_code and len(old) == len(new) else old


def hidden_in(value: Any, path: _Path = ()) -> Iterator[tuple[str, str]]:
    """The path of each part that is masked or opaque, and which of the two it is."""
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    if path and parts and all(part == UNNAMED for part in parts):
        yield _dotted(path), "masked"
    elif isinstance(value, str) and value.startswith(OPAQUE):
        yield _dotted(part for part in path if part != "<rest>") or "the rest", value.removeprefix(OPAQUE)[:-1]
    elif isinstance(value, dict):
        yield from (found for key, each in value.items() for found in hidden_in(each, (*path, key)))
    elif isinstance(value, list):
        yield from dict.fromkeys(found for each in value for found in hidden_in(each, path))


def _leaves(path: _Path, was: Any, now: Any) -> Iterator[tuple[_Path, Any, Any]]:
    if isinstance(was, dict) and isinstance(now, dict) and _is_one_kind(was, now):
        is_same_code = was.get(CODE) == now.get(CODE)
        was = aligned(was, now, is_same_code=is_same_code and CODE in now)
        for key in was | now:
            if is_same_code or not path or key == CODE or (key in was and key in now):
                yield from _leaves((*path, key), was.get(key), now.get(key))
    elif isinstance(was, list) and isinstance(now, list) and _are_records(was, now):
        for index, pair in enumerate(zip(was, now, strict=True)):
            yield from _leaves((*path, str(index)), *pair)
    elif was != now:
        yield path, was, now


def _is_one_kind(was: dict[str, Any], now: dict[str, Any]) -> bool:
    return was.get(CLASS) == now.get(CLASS)


def _are_records(was: list[Any], now: list[Any]) -> bool:
    return len(was) == len(now) and all(isinstance(each, dict) for each in (*was, *now))


def _told(path: _Path, owner: str, was: Any, now: Any) -> tuple[str, tuple[str, ...]]:
    subject = f"`{_dotted(path)}` of {owner}"
    if path[-1] == CODE:
        return f"the code of {f'`{_dotted(path[:-1])}` of ' if path[:-1] else ''}{owner} changed", ()
    if path[-1] == SCOPED_BY:
        before, after = (f"by {listed(each)}" if each else "by no user or thread" for each in (was, now))
        return f"the namespace of {owner} now goes {after}; went {before}", ()
    before, after = ("not set" if each is None else json.dumps(each, ensure_ascii=False) for each in (was, now))
    if max(len(before), len(after)) <= MAX_SHOWN:
        return f"{subject} is now {after}; was {before}", ()
    return f"{subject} changed", line_diff(_lines(was), _lines(now))


def _dotted(path: Any) -> str:
    return ".".join(path)


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    return (value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)).split("\n")


def _is_looser(key: str, was: Any, now: Any) -> bool:
    """Whether a value holds less back than it did. Only its name says what a value of the user's is for."""
    last = key.rpartition(".")[2]
    if last == CODE:
        return False
    if last == REACHED_FROM:
        return _has_lost(now, was)
    if last == SCOPED_BY:
        return _is_wider_scope(was, now)
    if last == ENVIRONMENT or (isinstance(now, dict) and ENVIRONMENT in now):
        return bool(now)
    if "require_approval" in key:  # OpenAI's default is "always".
        return (
            _has_lost(now, was)
            if ".never" in key
            else _has_lost(was, now)
            if ".always" in key
            else _asks_less(was, now)
        )
    if last == "execution_policy":
        return _is_on_host(now) and not _is_on_host(was)
    if last == "strategy":
        return bool(was == "block")
    if _POINTING.search(key):
        return now is not None
    if _FOLDER.search(key) and isinstance(was, str):
        return not f"{now}/".startswith(f"{was.rstrip('/')}/")
    if _GRANTING.search(key) and not _ALLOWING.search(last):
        return was is None or (isinstance(now, list) and _has_lost(now, was))
    return _is_looser_by_name(key, last, was, now)


def _is_looser_by_name(key: str, last: str, was: Any, now: Any) -> bool:
    named = last if _ALLOWING.search(last) or _FORBIDDING.search(last) else key
    allows, forbids = bool(_ALLOWING.search(named)), bool(_FORBIDDING.search(named))
    if isinstance(was, bool) or isinstance(now, bool):
        return bool(now and not was) if allows else forbids and (now is False or (was is True and now is None))
    if (limit := _number(was)) is not None:
        return bool(_LIMIT.search(key)) and (math.inf if now is None else _number(now) or 0) > limit
    if isinstance(was, list) and isinstance(now, list | None):
        return (now is None or _has_lost(now, was)) if allows else forbids and _has_lost(was, now)
    if isinstance(was, dict) and now is None:
        return forbids or any(_is_looser(f"{key}.{inner}", value, None) for inner, value in was.items())
    return False


def _number(value: Any) -> float | None:
    """A limit may be written as text, as money often is."""
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?|inf", value):
        return float(value)
    return value if isinstance(value, int | float) else None


def _has_lost(was: Any, now: Any) -> bool:
    if not isinstance(was, list):
        return was is not None and now is None
    return any(item not in (now if isinstance(now, list) else ()) for item in was)


def _is_wider_scope(was: Any, now: Any) -> bool:
    """`user_id` in the place of `identity` still tells users apart."""
    before, after = ({bool(re.search("user|identity", name, re.I)) for name in each or ()} for each in (was, now))
    return not before <= after


def _asks_less(was: Any, now: Any) -> bool:
    return was != "never" and now not in (None, "always")


def _is_on_host(policy: Any) -> bool:
    return not isinstance(policy, dict) or str(policy.get(CLASS)).startswith("Host")
