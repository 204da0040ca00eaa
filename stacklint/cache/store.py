"""The cache's folder.

A result quotes source code and prompts, and its name is made from the environment. So entries are named, encrypted
and signed with a key that stays in the user's home: the folder alone tells nothing, and nobody else can forge a pass.
"""

import contextlib
import hmac
import json
import os
import sys
import time
import zlib
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stacklint.cache import FOLDER_NAME
from stacklint.errors import StacklintError
from stacklint.inputs.stamps import UNSETTLED, Stamps
from stacklint.inputs.variables import lasting_variables

_KEY_BYTES, _NONCE_BYTES = 32, 12
_SUFFIX = ".sealed"
_DAY = 86_400
_MARKERS = {".gitignore": "*\n", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"}


class Store:
    def __init__(self, folder: Path, key: bytes) -> None:
        self.folder = folder
        self._naming = hmac.digest(key, b"naming", "sha256")
        self._cipher = AESGCM(hmac.digest(key, b"sealing", "sha256"))
        # The date bounds the harm of a clock that was read unseen.
        self._circumstances = [time.strftime("%F"), str(Path.cwd()), sys.executable, __file__, lasting_variables()]

    @classmethod
    def existing(cls, folder: Path) -> "Store | None":
        with contextlib.suppress(OSError, RuntimeError):
            if len(key := _key_file().read_bytes()) == _KEY_BYTES:
                return cls(folder, key)
        return None

    @classmethod
    def made_in(cls, project: Path) -> "Store":
        folder = project / FOLDER_NAME
        try:
            if folder.is_symlink():
                raise StacklintError(f"{FOLDER_NAME} is a link")
            key = _own_key()
            folder.mkdir(exist_ok=True)
            for name, text in _MARKERS.items():
                with contextlib.suppress(FileExistsError), (folder / name).open("x") as marker:
                    marker.write(text)
        except (OSError, RuntimeError) as error:
            raise StacklintError(str(error)) from error
        for entry in folder.glob(f"*{_SUFFIX}"):
            with contextlib.suppress(OSError):
                if entry.stat().st_mtime < time.time() - _DAY:
                    entry.unlink()
        return cls(folder, key)

    def get(self, question: object, stamps: Stamps) -> tuple[Any, dict[str, str]] | None:
        """The answer and what it depends on, if all that is as it was."""
        file = self._file(question)
        try:
            sealed = file.read_bytes()
            packed = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], file.name.encode())
        except (OSError, ValueError, InvalidTag):
            return None
        answer, depends_on = json.loads(zlib.decompress(packed))
        return (answer, depends_on) if stamps.hold(depends_on) else None

    def put(self, question: object, answer: object, depends_on: dict[str, str]) -> None:
        """A write that fails, or meets another, leaves a wrong signature and so a miss."""
        if UNSETTLED in depends_on.values():
            return
        file, packed = self._file(question), zlib.compress(json.dumps([answer, depends_on]).encode(), 1)
        nonce = os.urandom(_NONCE_BYTES)
        with contextlib.suppress(OSError):
            file.unlink(missing_ok=True)
            with file.open("xb") as opened:
                opened.write(nonce + self._cipher.encrypt(nonce, packed, file.name.encode()))

    def _file(self, question: object) -> Path:
        asked = json.dumps([self._circumstances, question], default=repr).encode()
        return self.folder / f"{hmac.digest(self._naming, asked, 'sha256').hex()[:32]}{_SUFFIX}"


def _key_file() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "stacklint", "cache-key")


def _own_key() -> bytes:
    file = _key_file()
    with contextlib.suppress(FileNotFoundError):
        if len(key := file.read_bytes()) == _KEY_BYTES:
            return key
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
        opened.write(key := os.urandom(_KEY_BYTES))
    return key
