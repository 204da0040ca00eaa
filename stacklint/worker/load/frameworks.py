"""What a framework's launcher, or whoever sets the project up, does before the application is imported."""

import importlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stacklint.job import Job
from stacklint.worker.library.classes import is_a
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current

_OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
"""With these, a client does not ask a server for what it can do without: credentials, and a list of prices."""
_LINKER_CACHE = Path("/etc/ld.so.cache")
_NAMING_DJANGO_SETTINGS = ("manage.py", "*/[aw]sgi.py", "pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["']?\s*(?:,|\]?\s*=)\s*["']?([\w.]+)""")
_WEB_APPS = ("Starlette", "Flask", "Quart", "Litestar", "Sanic", "ASGIHandler", "WSGIHandler", "Application")
_BLANK_PICTURE = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000b49444154789c6360000200000500017a5eab3f0000000049454e44ae426082"
)


def install() -> None:
    # A web service draws it, and no agent depends on the picture.
    intercept_in("langchain_core.runnables.graph", "Graph.draw_mermaid_png", lambda *_, **__: _BLANK_PICTURE)
    intercept_in("ctypes.util", "find_library", _find_library)


def prepare(job: Job) -> None:
    for name, value in _OFFLINE.items() if current.forbids("network") else ():
        os.environ.setdefault(name, value)
    # Otherwise GitPython refuses to be imported where it cannot run git.
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    if launcher := next((file for folder in job.folders if (file := Path(folder, "manage.py")).is_file()), None):
        files = (file for name in _NAMING_DJANGO_SETTINGS for file in sorted(launcher.parent.glob(name)))
        modules = [each for file in files for each in _DJANGO_SETTINGS.findall(file.read_text("utf-8", "replace"))]
        # Split settings leave the package that `manage.py` names empty.
        if modules := sorted(modules, key=lambda module: _is_empty_package(launcher.parent, module)):
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", modules[0])
            sys.path.append(str(launcher.parent))


def _is_empty_package(folder: Path, module: str) -> bool:
    package = folder.joinpath(*module.split("."))
    return package.is_dir() and not any(file.read_bytes().strip() for file in package.glob("__init__.py"))


def _find_library(original: Callable[[str], str | None], /, name: str) -> str | None:
    """On Linux it would start `ldconfig`, which only prints this cache."""
    if not (current.forbids("subprocess") and _LINKER_CACHE.is_file()):
        return original(name)
    folders = filter(None, os.environ.copy().get("LD_LIBRARY_PATH", "").split(os.pathsep))
    cached = map(
        os.fsdecode, re.findall(rb"[/\0](lib%s\.so[.\d]*)\0" % re.escape(os.fsencode(name)), _LINKER_CACHE.read_bytes())
    )
    found = [*cached, *(file.name for folder in folders for file in Path(folder).glob(f"lib{name}.so*"))]
    return max(found, key=lambda file: not file.endswith(".so"), default=None)


def needs_django(error: BaseException) -> bool:
    """Setting Django up imports every app of the project, so that waits until the target turns out to need it."""
    return type(error).__name__ == "AppRegistryNotReady" and "DJANGO_SETTINGS_MODULE" in os.environ.copy()


def start_django() -> None:
    importlib.import_module("django").setup()


def is_web_app(value: object) -> bool:
    return any(is_a(value, name) for name in _WEB_APPS)


def lifespan_of(app: Any) -> Any:
    """What a Starlette or FastAPI application runs as it starts. None for anything else."""
    return app.router.lifespan_context if is_a(app, "Starlette") else None
