"""The lines with which a comparison opens: wider powers, new findings, dollars and the cache."""

from collections.abc import Sequence

from stacklint.compare.costs import CONVERSATIONS, Cost, CostChange
from stacklint.tokens.conversation import Breaker
from stacklint.wording import counted, listed

COST_TITLE = f"Input of {CONVERSATIONS:,} rehearsed conversations"
COST_HEADERS = ("agent", "before", "after", "change", "cached")
MAX_NAMED = 4
_PARTS = {"model": "model", "prompt": "system prompt", "tools": "list of tools", "messages": "earlier messages"}


def money_lines(costs: Sequence[CostChange], names: Sequence[str]) -> list[tuple[str, str]]:
    """Each with its label. `names` has one for each of `costs`."""
    priced = [each for each in costs if all(side is None or side.dollars is not None for side in _sides(each))]
    lines = []
    if priced:
        before, after = (sum(_dollars(_sides(each)[side]) for each in priced) for side in (0, 1))
        text = _money(after) + ", unchanged" if _change(before, after) == "none" else _step(before, after)
        if len(costs) > 1:
            text += f", for {CONVERSATIONS:,} with each of {counted(len(priced), 'agent')}"
        lines.append((COST_TITLE, text))
    unpriced: dict[str, list[str]] = {}
    for cost, name in zip(costs, names, strict=True):
        if cost not in priced:
            unpriced.setdefault(_unpriced(cost), []).append(name)
    lines += [("Not priced", f"{listed(agents, limit=MAX_NAMED)}, {why}") for why, agents in unpriced.items()]
    for cost, name in zip(costs, names, strict=True):
        before_share, after_share = map(_share, _sides(cost))
        was, now = (side.breaker if side else None for side in _sides(cost))
        if after_share and (len(costs) == 1 or now or was or before_share not in ("", after_share)):
            label = "Cached" if len(costs) == 1 else f"Cached in `{name}`"
            lines.append((label, _shares(cost) + _breaking(was, now, is_compared=bool(before_share))))
    return lines


def cost_row(cost: CostChange, name: str) -> tuple[str, ...]:
    cells = [
        "" if side is None else "unknown" if side.dollars is None else _money(side.dollars) for side in _sides(cost)
    ]
    change = "" if "unknown" in cells else _change(*map(_dollars, _sides(cost)))
    return name, *cells, change, _shares(cost)


def _sides(cost: CostChange) -> tuple[Cost | None, Cost | None]:
    return cost.before, cost.after


def _dollars(side: Cost | None) -> float:
    return (side and side.dollars) or 0


def _money(dollars: float) -> str:
    return f"${dollars:,.2f}"


def _step(before: float, after: float) -> str:
    return f"{_money(before)} → {_money(after)} ({_change(before, after)})"


def _change(before: float, after: float) -> str:
    if _money(before) == _money(after):
        return "none"
    difference = f"{'+' if after > before else '-'}{_money(abs(round(after, 2) - round(before, 2)))}"
    return f"{difference}, {after / before - 1:+.1%}" if before and after else difference


def _unpriced(cost: CostChange) -> str:
    before, after = _sides(cost)
    if after and after.dollars is not None and before:
        return f"which now costs {_money(after.dollars)}; before, {before.unknown}"
    was = f"; it cost {_money(before.dollars)}" if before and before.dollars is not None else ""
    return f"since {next(side.unknown for side in (after, before) if side and side.unknown)}{was}"


def _share(side: Cost | None) -> str:
    return "" if side is None or side.cached_share is None else f"{side.cached_share:.0%}"


def _shares(cost: CostChange) -> str:
    return " → ".join(dict.fromkeys(filter(None, map(_share, _sides(cost)))))


def _breaking(was: Breaker | None, now: Breaker | None, *, is_compared: bool) -> str:
    if now is None:
        return f". {_who(was)} no longer breaks the cache" if was else ""
    is_old = was is not None and (was.middleware, was.part) == (now.middleware, now.part)
    verb = "still breaks" if is_old else "now breaks" if is_compared else "breaks"
    where = f" of `{' -> '.join(now.agent)}`" if now.agent[1:] else ""
    part = _PARTS[now.part]
    return f". {_who(now)} {verb} the cache{where}: it changes the {part} in {counted(now.requests, 'request')}"


def _who(breaker: Breaker) -> str:
    return f"`{breaker.middleware}`" if breaker.middleware else "Something other than a hook"
