"""On macOS a job is started under Seatbelt, which binds the whole process and whatever it starts."""

import functools
import subprocess
import sys
from collections.abc import Collection

PROGRAM = "/usr/bin/sandbox-exec"

_DENIALS = {
    "network": "(deny network-outbound)",
    # The later rule wins. Besides the scratch folder: devices, and the bytecode of installed libraries.
    "write": '(deny file-write*)\n(allow file-write* (subpath (param "SCRATCH")))\n'
    '(allow file-write-data (subpath "/dev"))\n(allow file-write* (regex #"/site-packages/(.*/)?__pycache__(/|$)"))\n'
    '(allow file-write* (regex #"/stacklint/bytecode/"))',
}


def profile(allowed: Collection[str]) -> str:
    denials = (rules for permission, rules in _DENIALS.items() if permission not in allowed)
    return "\n".join(["(version 1)", "(allow default)", *denials])


def launcher(allowed: Collection[str], scratch: str) -> list[str]:
    """What goes before a job's command. A program that is allowed must be able to work, and would be bound too."""
    if sys.platform != "darwin" or "subprocess" in allowed or not _works():
        return []
    return _launcher(allowed, scratch)


def _launcher(allowed: Collection[str], scratch: str) -> list[str]:
    return [PROGRAM, "-p", profile(allowed), f"-DSCRATCH={scratch}", "--"]


@functools.cache
def _works() -> bool:
    """Whether `sandbox-exec` works. It does not inside another sandbox, and Apple may remove it."""
    try:
        return subprocess.run([*_launcher((), "/var/empty"), "/usr/bin/true"], capture_output=True).returncode == 0
    except OSError:
        return False
