"""For `diff --base`: whatever the environment would import from the repository comes from this side's files.

The old side is a copy in a temporary folder, while `PYTHONPATH` and editable installs lead to the working tree.
"""

import importlib.machinery
import importlib.metadata
import importlib.util
import json
import os
import site
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from stacklint.job import Job
from stacklint.worker.runtime.frames import is_user_file

_OWN_FINDERS = ("_frozen_importlib", "stacklint.", "_distutils_hack", "_virtualenv")


def redirect_imports(job: Job) -> None:
    """Call it once the project's folders are on the path."""
    if not job.repository:
        return
    installed = next((index for index, entry in enumerate(sys.path) if entry in site.getsitepackages()), len(sys.path))
    sys.path[installed:installed] = [each for each in _installed_sources(job) if each not in sys.path[:installed]]
    if not job.base:
        return
    sys.path[:] = [_moved(entry, job) for entry in sys.path]
    for name, value in list(os.environ.items()):
        if name not in ("PATH", "VIRTUAL_ENV") and job.repository in value:
            os.environ[name] = os.pathsep.join(_moved(part, job) for part in value.split(os.pathsep))
    for name, module in list(sys.modules.items()):
        members = getattr(module, "__dict__", {})
        if name.startswith("__editable__"):  # setuptools keeps the folders of an editable install in these tables.
            for table in (members.get("MAPPING", {}), members.get("NAMESPACES", {})):
                table.update({key: _all_moved(places, job) for key, places in table.items()})
        elif (file := members.get("__file__")) and _moved(file, job) != file and name != "__main__":
            del sys.modules[name]  # `sitecustomize` or a `.pth` file has imported it.
    for index, finder in enumerate(sys.meta_path):
        if not finder.__module__.startswith((*_OWN_FINDERS, "__editable__")):
            sys.meta_path[index] = _Redirected(finder, job)


class _Redirected:
    """Any other tool's finder for editable installs."""

    def __init__(self, finder: Any, job: Job) -> None:
        self._finder, self._job = finder, job

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec: importlib.machinery.ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec is None or spec.origin is None or (file := _moved(spec.origin, self._job)) == spec.origin:
            return spec
        return importlib.util.spec_from_file_location(name, file) if Path(file).is_file() else None


def _moved(path: str, job: Job) -> str:
    """An environment inside the repository stays where it is."""
    if not os.path.isabs(path) or not is_user_file(os.path.join(path, "")):  # noqa: PTH117, PTH118
        return path
    real, repository = Path(os.path.realpath(path)), Path(job.repository)
    is_inside = real.is_relative_to(repository) and not Path(path).is_relative_to(job.base)
    is_environment = real.is_relative_to(sys.prefix) and not repository.is_relative_to(sys.prefix)
    return str(job.base / real.relative_to(repository)) if is_inside and not is_environment else path


def _all_moved(places: str | list[str], job: Job) -> str | list[str]:
    return _moved(places, job) if isinstance(places, str) else [_moved(each, job) for each in places]


def _installed_sources(job: Job) -> Iterator[str]:
    """After `pip install ./part`, both sides would import one copy of that part. So both take it from its source."""
    for record in (file for folder in site.getsitepackages() for file in Path(folder).glob("*/direct_url.json")):
        origin = json.loads(record.read_bytes())
        folder = Path(url2pathname(urlsplit(origin["url"]).path)).resolve()
        if "dir_info" not in origin or origin["dir_info"].get("editable") or not folder.is_relative_to(job.repository):
            continue
        files = importlib.metadata.Distribution.at(record.parent).files or []
        modules = [file for file in files if file.suffix == ".py" and file.parts[0] != ".."]
        if modules and not any(file.suffix in (".so", ".pyd") for file in files):
            roots = (folder / "src", folder, folder.parent)
            yield from [str(root) for root in roots if (root / modules[0]).is_file()][:1]
