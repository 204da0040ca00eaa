"""Keeping a project installable when a file is added at its top."""

from pathlib import Path

from stacklint.init.pyproject import held_at, parsed, with_keys

_SETUPTOOLS = ("tool", "setuptools")
_NO_PACKAGE = ("build", "dist", "docs", "examples", "scripts", "test", "tests", "venv", "conftest.py")
"""The commonest of the names that setuptools passes over."""


def with_only_module_named(text: str, folder: Path) -> str:
    """setuptools finds a project's only module by itself, and refuses to build once a second lies beside it."""
    backend = held_at(text, ("build-system",)).get("build-backend", "setuptools")
    if "project" not in parsed(text) or not str(backend).startswith("setuptools") or (folder / "setup.cfg").exists():
        return text
    entries = (each for each in folder.iterdir() if each.name not in _NO_PACKAGE and each.name[0] not in "._")
    found = [each for each in entries if (each.name.isidentifier() if each.is_dir() else each.suffix == ".py")]
    is_stated = held_at(text, _SETUPTOOLS).keys() & {"packages", "py-modules", "package-dir"}
    if is_stated or len(found) != 1 or found[0].is_dir() or found[0].name == "setup.py":
        return text
    return with_keys(text, _SETUPTOOLS, {"py-modules": [found[0].stem]})
