"""The absolute paths in an agent's instructions that its file tools can open, and a shell on this machine cannot."""

import os
import re
from collections.abc import Iterable

from stacklint.worker.describe.backends.backend import file_backend, instance_of, kind_of
from stacklint.worker.describe.backends.local_files import LocalFiles
from stacklint.worker.spy.tree import LiveAgent

_ABSOLUTE = re.compile(r"(?<![\w./:~$})-])/[\w.-]+(?:/[\w.-]+)*")


def virtual_paths(agent: LiveAgent, texts: Iterable[str]) -> dict[str, str]:
    """Each with the file of the host that it stands for. Empty for an agent without a shell."""
    backend = instance_of(file_backend(agent))
    default = backend.default if kind_of(backend) == "composite" else backend
    if backend is None or not (kind_of(default) == "shell" or agent.layers_of("ShellToolMiddleware")):
        return {}
    files = LocalFiles(backend, agent)
    paths = list(dict.fromkeys(path.rstrip(".") for text in texts for path in _ABSOLUTE.findall(text)))
    on_host = {path: files.locate(path).host_path for path in paths if not os.path.lexists(path)}
    return {path: str(found) for path, found in on_host.items() if found and os.path.lexists(found)}
