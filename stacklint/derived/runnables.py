"""Whether a subagent's runnable can take and return `messages`."""

from stacklint.snapshot.subagent import MessagesFault, Step


def messages_fault(steps: tuple[Step, ...]) -> MessagesFault | None:
    if not steps:
        return None
    first, last = steps[0], steps[-1]
    if len(steps) == 1 and first.kind == "chat model":
        return "chat model"
    if last.kind in ("chat model", "text parser") or _lacks_messages(last.output_keys):
        return "output"
    return "input" if first.kind == "chat model" or _lacks_messages(first.input_keys) else None


def _lacks_messages(keys: tuple[str, ...] | None) -> bool:
    return keys is not None and "messages" not in keys
