"""What stays the same about a finding when the code around it moves."""

import hashlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from stacklint.lint.results.report import Diagnostic

_NAME_OR_NUMBER = re.compile(r"(`[^`]*`)|\b\d[\d,.]*")
_TEMPORARY = (
    re.escape(tempfile.gettempdir()),
    "/tmp",
    r"/var/folders/\w+/[\w+-]+/T",
    r"\w:\\Users\\[^\\]+\\AppData\\Local\\Temp",
)
_TEMPORARY_FOLDER = re.compile(
    rf"(?<![\w./>-])(?:/private)?(?:{'|'.join(_TEMPORARY)})(?:[/\\]stacklint-scratch-\w+[/\\]\w+)?"
    r"[/\\]([\w.-]*)[a-z0-9_]{8}(?![\w-])"
)
"""What `tempfile` makes, also in a job's scratch folder: a prefix, and eight random characters."""


def without_temporary_names(message: str) -> str:
    return _TEMPORARY_FOLDER.sub(r"<tmp>/\1<id>", message)


def stable_message(message: str) -> str:
    """Without its figures, which change with every word of a prompt. A quoted name keeps its digits."""
    return _NAME_OR_NUMBER.sub(r"\1", without_temporary_names(message))


def not_among(findings: Sequence[Diagnostic], others: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Each of `others` accounts for one that says the same: on an equal line, else in its file, else anywhere."""
    left, spare = list(findings), list(others)
    for depth in (4, 3, 2):
        stock: dict[object, list[Diagnostic]] = {}
        for other in spare:
            stock.setdefault(_identity(other)[:depth], []).append(other)
        left = [each for each in left if not (same := stock.get(_identity(each)[:depth])) or not same.pop()]
        spare = [other for same in stock.values() for other in same]
    return left


def _identity(finding: Diagnostic) -> tuple[str, ...]:
    return finding.rule, stable_message(finding.message), finding.span.path, line_hash(finding)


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
