"""The texts and numbers inside a structure, without secrets and without what differs from run to run.

The values of variables are masked later, with those in the rest of the snapshot.
"""

import functools
import hashlib
import math
import os
import re
import time
from typing import Any

from stacklint.secrets import PLACEHOLDER, UNNAMED, names_secret, names_secrets, random_runs, unmistakable_keys
from stacklint.worker.load.outside import is_spelled_out, masks_for

CLOCK = "<time>"
_DAY, _LONGEST_LOAD = 86_400, 600
_ADDRESS = re.compile(r"(?<![\w+.-])([a-z][a-z0-9+.-]*://)(?:[^\s/]*@)?([^\s?#]*)(\?[^\s#]*)?")
_HEADER = re.compile(r"\b(Bearer|Basic|Token) +[\w.~+/=-]+$")
_KEYS_OF_A_MAPPING = re.compile(r"(?<!api)(?<!secret)(?<!access)(?<!auth)_keys$", re.IGNORECASE)


def holds_secrets(name: str) -> bool:
    return names_secret(name) or lists_secrets(name)


def lists_secrets(name: str) -> bool:
    """Even the keys of a mapping may be secrets there."""
    return names_secrets(name) and not _KEYS_OF_A_MAPPING.search(name)


def masked_secret(value: Any) -> str:
    """The name of the variable that holds it, if one does. A placeholder has its name in it."""
    if not isinstance(value, str):
        return UNNAMED
    masked = masks_for(value).whole(value)
    return masked if masked != value or PLACEHOLDER in value else UNNAMED


def unescaped_if_secret(text: str) -> str:
    """The masks would miss a value that `re.escape` has been through."""
    plain = re.sub(r"\\(\W)", r"\1", text)
    return plain if plain != text and masks_for(plain).whole(plain) != plain else text


@functools.cache
def safe_text(text: str) -> str:
    if not (random_runs(text) or "://" in text or _HEADER.search(text)) or os.path.isabs(text):  # noqa: PTH117
        return text
    masks = masks_for(text)
    text = _HEADER.sub(rf"\1 {UNNAMED}", _ADDRESS.sub(_address, masks.keys(masks.whole(text))))
    if len(text.split()) == 1:  # Such as the id of a session. In prose, the masks of the lock find those.
        for run in (run for run in random_runs(text) if not is_spelled_out(run)):
            text = text.replace(run, "<id>")
    # It may be a key, or the id of a vector store. A digest shows an edit, and is of no use to a thief.
    for key in unmistakable_keys(text):
        text = text.replace(key, f"<key {digest_of(key)}>")
    return text


def _address(found: re.Match[str]) -> str:
    query = re.sub(r"([\w.-]+)=([^&]*)", _parameter, found[3] or "")
    return f"{found[1]}{found[2]}{query}"


def _parameter(found: re.Match[str]) -> str:
    return f"{found[1]}={UNNAMED}" if holds_secrets(found[1]) or found[1] == "code" else found[0]


def safe_number(number: int | float, name: str) -> int | float | str:
    if isinstance(number, float) and not math.isfinite(number):
        return str(number)
    now = time.time()
    is_now = any((now - _DAY) * unit < number < (now + _DAY) * unit for unit in (1, 10**3, 10**9))
    is_uptime = round(number, 5) != number == round(number, 9) and 0 <= time.monotonic() - number < _LONGEST_LOAD
    if number == os.getpid() and "pid" in name.lower():
        return "<id>"
    return CLOCK if is_now or is_uptime else number


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
