"""The installed packages whose private names stacklint may use."""

import importlib.util
from pathlib import Path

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
