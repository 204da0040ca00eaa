"""How the first locks with MCP servers masked an address, by which their lists are still found. This never changes."""

import os
import re

from stacklint.secrets import PLACEHOLDER, names_credential

_TOKEN = re.compile(r"(?=[\w=-]*\d)(?=[\w=-]*[A-Za-z])[\w=-]{20,}|(?<=://)[^/@\s]+(?=@)|(?<=Bearer )\S+")
_MIN_SECRET = 4


def _masked(text: str) -> str:
    known = (value for name, value in os.environ.copy().items() if names_credential(name))
    for secret in sorted((value for value in known if len(value) >= _MIN_SECRET), key=len, reverse=True):
        text = text.replace(secret, "*")
    return _TOKEN.sub("*", re.sub(rf"(sk-(ant-)?)?{PLACEHOLDER}-\w+", "*", text))


def _names_secret(name: str) -> bool:
    return names_credential(name.replace("-", "_")) or bool(re.search(r"(?i)apikey|token|header|auth|sig", name))


RULES = _masked, _names_secret
