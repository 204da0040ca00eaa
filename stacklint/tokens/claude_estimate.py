"""Claude's count of a text, where ctok cannot be installed.

Claude has fewer whole words than o200k, and how many fewer depends on the language. Each language has its own mix of
letters, so a weight for each letter corrects o200k's count without the language being known, also in mixed text.
`benchmarks/fit_claude_weights.py` fits the weights to ctok.
"""

import functools
import math
import re
from collections import Counter

from stacklint.tokens.claude_weights import WEIGHTS
from stacklint.tokens.vocabularies import o200k

_SCRIPTS = {
    "latin": "A-Za-z\u00c0-\u024f\u1e00-\u1eff",
    "greek": "\u0370-\u03ff",
    "cyrillic": "\u0400-\u052f",
    "hebrew": "\u0590-\u05ff",
    "arabic": "\u0600-\u06ff",
    "devanagari": "\u0900-\u097f",
    "thai": "\u0e00-\u0e7f",
    "kana": "\u3040-\u30ff",
    "han": "\u3400-\u9fff",
    "hangul": "\uac00-\ud7af",
}
_WORDS = {name: re.compile(f" ?[{letters}]+") for name, letters in _SCRIPTS.items()}
_WORDS["other"] = re.compile(f" ?[^\x00-\u036f\u1e00-\u2bff\u3000-\u303f\uff00-\uffef{''.join(_SCRIPTS.values())}]+")
_PATTERNS = {"capitals": re.compile("[A-Z]{2}"), "capitalized": re.compile("[A-Z][a-z]"), "runs": re.compile(r"(\W)\1")}
_ENGLISH = (1.10, 1.50)
"""Claude's tokens for each of o200k's, before and from Opus 4.7."""
_LEAST, _MOST = 0.8, 4.0
"""In o200k's tokens. Text that is no language, such as one letter over and over, is kept within these."""


@functools.lru_cache(maxsize=1024)  # A conversation repeats its texts in each request.
def estimated(text: str, *, is_new: bool) -> int:
    """`is_new`: for the tokenizer that came with Opus 4.7."""
    counts = features(text)
    tokens = sum(WEIGHTS[name][is_new] * count for name, count in counts.items() if name in WEIGHTS)
    english = _ENGLISH[is_new] * counts["tokens"]
    if text.isascii() and abs(tokens - english) < math.sqrt(english):
        return round(english)  # A difference so small may be the chance of a few letters.
    return max(round(min(max(tokens, _LEAST * counts["tokens"]), _MOST * counts["tokens"])), 1)


def features(text: str) -> Counter[str]:
    """How often the text has each thing that may have a weight. A single character stands for itself."""
    counts = Counter(text.lower())
    counts["tokens"] = o200k(text)
    for script, pattern in _WORDS.items():
        if (script == "latin" or not text.isascii()) and (words := pattern.findall(text)):
            joined = "".join(words)
            counts[f"{script} tokens"] = o200k(*words)
            counts[f"{script} words"] = len(words)
            counts[f"{script} letters"] = len(joined) - joined.count(" ")
    counts.update({name: len(pattern.findall(text)) for name, pattern in _PATTERNS.items()})
    return counts
