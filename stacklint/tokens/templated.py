"""What the models with a published chat template have in common."""

from stacklint.tokens.counter import TokenCounter
from stacklint.tokens.vocabularies import Tokenizer


class TemplatedCounter(TokenCounter):
    """A template's fixed text is held as its size in the model's own tokens, so a stand-in cannot blur it."""

    def __init__(self, maker: str, tokenizer: Tokenizer, *, record: str, stand_in_error: str = "") -> None:
        self._count = tokenizer.count
        self.method = "-".join(filter(None, (maker.lower(), tokenizer.stand_in)))
        self.accuracy = (
            f"{maker}'s template, a stand-in tokenizer that is {stand_in_error}; "
            "install stacklint's `tokenizers` extra for the exact one"
            if tokenizer.stand_in
            else f"{maker}'s template and tokenizer; {record}"
        )

    def text(self, text: str) -> int:
        return self._count(text)
