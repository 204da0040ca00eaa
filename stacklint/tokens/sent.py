"""What one rehearsed request costs, with its conversation."""

from collections import Counter

from stacklint.snapshot import Request
from stacklint.snapshot.rehearsal import Prefix, Sent
from stacklint.tokens.caching import pieces_of
from stacklint.tokens.models import counter_of


def sent_tokens(sent: Sent) -> Counter[Prefix]:
    sizes = Counter[Prefix]()
    for piece in pieces_of(sent, counter_of(Request(sent.model, sent.api), sent.model, "auto"), None, 0):
        sizes[piece.part] += piece.tokens
    return sizes
