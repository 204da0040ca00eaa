"""The table of private names, and the installed packages that they belong to."""

import importlib.util
from pathlib import Path

from stacklint.worker.library import names

TABLE = {constant: value for constant, value in vars(names).items() if isinstance(value, names.Private)}
PACKAGES = (
    "deepagents",
    "langchain",
    "langchain_anthropic",
    "langchain_core",
    "langchain_google_genai",
    "langchain_openai",
    "langgraph",
)


def folder_of(package):
    spec = importlib.util.find_spec(package)
    return Path(next(iter(spec.submodule_search_locations))) if spec else None
