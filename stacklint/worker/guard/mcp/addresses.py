"""What tells one MCP server from another, on every machine and with no secret in it."""

import hashlib
import itertools
import os
import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from stacklint.snapshot.assumption import MARKER
from stacklint.worker.tracing import credentials
from stacklint.worker.tracing.journal import journal

_TOKEN = re.compile(r"(?=[\w=-]*\d)(?=[\w=-]*[A-Za-z])[\w=-]{20,}|(?<=://)[^/@\s]+(?=@)|(?<=Bearer )\S+")
_PROGRAM = re.compile(r"(@[\w.-]+/)?[A-Za-z][\w.-]*(@[\w.]+)?")
_MIN_SECRET = 4


@dataclass(frozen=True)
class Address:
    name: str
    key: str
    permission: str
    host: str = ""
    is_made_up: bool = False


def address_of(server: Any) -> Address:
    if not hasattr(server, "command"):
        url = urlsplit(str(server))
        name = _masked(f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}")
        query = sorted(f"{key}={_masked(value)}" for key, value in parse_qsl(url.query) if not _names_secret(key))
        return Address(name, _digest([name, *query]), "network", url.hostname or "", _is_made_up([str(server)]))
    given = [str(word) for word in (server.command, *server.args)]
    program = re.sub(r"^python[\d.]*$", "python", PurePath(given[0]).name.removesuffix(".exe"))
    words = [_argument(word, before) for before, word in itertools.pairwise(given)]
    # The first plain word is the script or the package. Any later one may be a secret.
    script = [word for word in words if not word.startswith("-") and word not in ("run", "exec")][:1]
    named = [PurePath(word).name if os.path.splitext(word)[1] in (".py", ".js") else word for word in script]
    name = " ".join([program, *filter(_PROGRAM.fullmatch, named)])
    return Address(name, _digest([program, *words]), "subprocess", is_made_up=_is_made_up(given))


def _argument(word: str, before: str) -> str:
    flag, equals, _ = word.partition("=")
    if before.startswith("-") and "=" not in before and _names_secret(before):
        return "*"
    if equals and _names_secret(flag):
        return f"{flag}=*"
    assert journal.job
    if PurePath(word).is_absolute():  # The project is in another folder on each machine.
        is_inside = PurePath(word).is_relative_to(journal.job.settings_folder)
        word = os.path.relpath(word, journal.job.settings_folder) if is_inside else PurePath(word).name
    return _masked(word.replace("\\", "/"))


def _names_secret(name: str) -> bool:
    return credentials.is_secret(name.replace("-", "_")) or bool(re.search(r"(?i)apikey|token|header|auth|sig", name))


def _masked(text: str) -> str:
    known = (value for name, value in os.environ.copy().items() if credentials.is_secret(name))
    for secret in sorted((value for value in known if len(value) >= _MIN_SECRET), key=len, reverse=True):
        text = text.replace(secret, "*")
    return _TOKEN.sub("*", re.sub(rf"(sk-(ant-)?)?{credentials.PLACEHOLDER}", "*", text))


def _is_made_up(words: list[str]) -> bool:
    return any(MARKER in word or ".invalid" in word for word in words)


def _digest(words: list[str]) -> str:
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:8]
