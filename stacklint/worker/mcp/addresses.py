"""What tells one MCP server from another, on every machine and with no secret in it."""

import hashlib
import itertools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from stacklint import secrets
from stacklint.worker.load.outside import masks_for
from stacklint.worker.mcp import older_keys, own_servers
from stacklint.worker.runtime.state import current

_PROGRAM = re.compile(r"(@[\w.-]+/)?[A-Za-z][\w.-]*(@[\w.]+)?")
_SCRIPTS = (".py", ".js", ".mjs", ".ts")
_SIGNING_IN = re.compile(r"(?<=://)[^/@\s]+(?=@)|(?<=Bearer )\S+")
_LONG_WORD = re.compile(r"[\w=-]{20,}")


@dataclass(frozen=True)
class Address:
    name: str
    key: str
    permission: str
    words: tuple[str, ...]
    """As the target gave them: the URL, or the program and its arguments."""
    first_key: str
    """The server's key in a lock that an earlier release wrote."""
    settings: str = ""
    """The folder and the variables with which a program is started."""


def address_of(server: Any) -> Address:
    given = tuple(map(str, (server.command, *server.args) if hasattr(server, "command") else [server]))
    masks = masks_for(" ".join(given))

    def masked(text: str) -> str:
        if text.endswith(_SCRIPTS) and "://" not in text:
            return text
        text = re.sub(rf"(sk-(ant-)?)?{secrets.PLACEHOLDER}-", "$", masks.free_text(text, with_private=True))
        return _LONG_WORD.sub(lambda word: "*" if secrets.random_runs(word[0]) else word[0], _SIGNING_IN.sub("*", text))

    if hasattr(server, "command"):
        name, parts = _program(given, masked, secrets.names_secret)
        # A recorded list holds only as long as these do.
        key = _digest([*parts, *own_servers.literal_settings(server), *own_servers.own_code(server)])
        settings = repr((str(server.cwd or ""), own_servers.given_variables(server)))
        return Address(name, key, "subprocess", given, _digest(_program(given, *older_keys.RULES)[1]), settings)
    whole = masked(given[0])
    name, parts = _url(given[0], masked, secrets.names_secret)
    if "://" not in whole:  # All of it came from one variable.
        name = f"{masked(urlsplit(given[0])._replace(path='', query='', fragment='').geturl())} {whole}"
        parts = [name]
    return Address(name, _digest(parts), "network", given, _digest(_url(given[0], *older_keys.RULES)[1]))


def _url(given: str, masked: Callable[[str], str], is_secret: Callable[[str], bool]) -> tuple[str, list[str]]:
    url = urlsplit(given)
    name = masked(f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}")
    return name, [name, *sorted(f"{key}={masked(value)}" for key, value in parse_qsl(url.query) if not is_secret(key))]


def _program(
    given: tuple[str, ...], masked: Callable[[str], str], is_secret: Callable[[str], bool]
) -> tuple[str, list[str]]:
    program = re.sub(r"^python[\d.]*$", "python", PurePath(given[0]).name.removesuffix(".exe"))
    words = [_argument(word, before, masked, is_secret) for before, word in itertools.pairwise(given)]
    # The first plain word is the script or the package. Any later one may be a secret.
    script = [word for word in words if not word.startswith("-") and word not in ("run", "exec")][:1]
    named = [PurePath(word).name if word.endswith(_SCRIPTS) else word for word in script]
    return " ".join([program, *filter(_PROGRAM.fullmatch, named)]), [program, *words]


def _argument(word: str, before: str, masked: Callable[[str], str], is_secret: Callable[[str], bool]) -> str:
    flag, equals, _ = word.partition("=")
    if before.startswith("-") and "=" not in before and is_secret(before):
        return "*"
    if equals and is_secret(flag):
        return f"{flag}=*"
    if PurePath(word).is_absolute():  # The project is in another folder on each machine.
        is_inside = PurePath(word).is_relative_to(current.job.settings_folder)
        word = os.path.relpath(word, current.job.settings_folder) if is_inside else PurePath(word).name
    return masked(word.replace("\\", "/"))


def _digest(words: list[str]) -> str:
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:8]
