"""OpenAI's tokenizer, which also stands in for those that are not published."""

import toktok


def o200k(text: str) -> int:
    """Text such as `<|endoftext|>` counts as ordinary text, as it does in a request."""
    return int(toktok.batch_count([text.encode(errors="replace").decode()], "o200k_base")[0]) if text else 0
