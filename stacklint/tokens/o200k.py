"""OpenAI's tokenizer, which also stands in for those that are not published."""

import toktok


def o200k(*texts: str) -> int:
    """The sum over the texts. `<|endoftext|>` counts as ordinary text, as it does in a request."""
    encodable = [text.encode(errors="replace").decode() for text in texts if text]
    return sum(toktok.batch_count(encodable, "o200k_base"))
