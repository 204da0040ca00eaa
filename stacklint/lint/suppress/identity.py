"""What stays the same about a finding when the code around it moves."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from stacklint.lint.results.report import Diagnostic

_NAME_OR_NUMBER = re.compile(r"(`[^`]*`)|\b\d[\d,.]*")


def stable_message(message: str) -> str:
    """Without its figures, which change with every word of a prompt. A quoted name keeps its digits."""
    return _NAME_OR_NUMBER.sub(r"\1", message)


def line_hash(finding: Diagnostic) -> str:
    return _digest("".join(finding.span.text.split()))[:12]


def fingerprints(findings: Iterable[Diagnostic], paths: Iterable[str]) -> Iterator[str]:
    """A digest of each finding, under the path that the format gives it. Equal ones are told apart by their order."""
    seen: Counter[str] = Counter()
    for finding, path in zip(findings, paths, strict=True):
        identity = "\0".join((finding.rule, path, stable_message(finding.message)))
        seen[identity] += 1
        yield _digest(f"{identity}\0{seen[identity]}")[:32]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
