"""What a framework's launcher, or whoever sets the project up, does before the application is imported."""

import importlib
import os
import re
import sys
from pathlib import Path

from stacklint.job import Job
from stacklint.worker.library.classes import is_a
from stacklint.worker.runtime.patching import intercept_in

_DJANGO_SETTINGS = re.compile(r"""["']DJANGO_SETTINGS_MODULE["']\s*[,\]]\s*=?\s*["']([\w.]+)["']""")
_WEB_APPS = ("Starlette", "Flask", "Quart", "Litestar", "Sanic", "ASGIHandler", "WSGIHandler", "Application")
_BLANK_PICTURE = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000b49444154789c6360000200000500017a5eab3f0000000049454e44ae426082"
)


def install() -> None:
    # A web service draws it, and no agent depends on the picture.
    intercept_in("langchain_core.runnables.graph", "Graph.draw_mermaid_png", lambda *_, **__: _BLANK_PICTURE)


def prepare(job: Job) -> None:
    # Otherwise GitPython refuses to be imported where it cannot run git.
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    for launcher in (Path(folder, "manage.py") for folder in job.folders):
        if launcher.is_file() and (named := _DJANGO_SETTINGS.search(launcher.read_text("utf-8", "replace"))):
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", named[1])
            sys.path.append(str(launcher.parent))
            break


def needs_django(error: BaseException) -> bool:
    """Setting Django up imports every app of the project, so that waits until the target turns out to need it."""
    return type(error).__name__ == "AppRegistryNotReady" and "DJANGO_SETTINGS_MODULE" in os.environ.copy()


def start_django() -> None:
    importlib.import_module("django").setup()


def is_web_app(value: object) -> bool:
    return any(is_a(value, name) for name in _WEB_APPS)
