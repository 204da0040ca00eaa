"""Skills, memory and summarization."""

import os
import re
from collections.abc import Iterable, Iterator

from stacklint.snapshot import Backend, Fact
from stacklint.snapshot.context import BareString, Context, Document, MemoryFile, SkillSource, Summarizer
from stacklint.worker.describe.backends.backend import describe_backend, file_backend, instance_of, kind_of
from stacklint.worker.describe.backends.local_files import LocalFiles
from stacklint.worker.describe.context.layers import ContextLayer
from stacklint.worker.describe.context.memory import describe_memory
from stacklint.worker.describe.context.skills import describe_skills
from stacklint.worker.describe.context.summarization import describe_summarizers
from stacklint.worker.library import names
from stacklint.worker.library.classes import library_base
from stacklint.worker.library.unknowns import reading
from stacklint.worker.runtime.conversions import text_of
from stacklint.worker.spy.tree import LiveAgent

MAX_DOCUMENT_CHARACTERS = 400_000
"""For all the documents of one agent."""
_ABSOLUTE = re.compile(r"(?<![\w./:~$})-])/[\w.-]+(?:/[\w.-]+)*")


def describe_context(agent: LiveAgent) -> Context:
    loaders: list[ContextLayer] = []
    memory_files: list[MemoryFile] = []
    bare_memory: list[BareString] = []
    with reading(agent, Fact.MEMORY):
        for loader in _loaders(agent, "MemoryMiddleware", "memory", names.MEMORY_BACKEND):
            loaders.append(loader)
            if bare := loader.bare_string():
                bare_memory.append(bare)
            else:
                memory_files += describe_memory(loader)
    skill_sources: list[SkillSource] = []
    bare_skills: list[BareString] = []
    with reading(agent, Fact.SKILLS):
        for loader in _loaders(agent, "SkillsMiddleware", "skills", names.SKILLS_BACKEND):
            loaders.append(loader)
            if bare := loader.bare_string():
                bare_skills.append(bare)
            else:
                skill_sources += describe_skills(loader)
    summarizers: list[Summarizer] = []
    with reading(agent, Fact.SUMMARIZERS):
        summarizers += describe_summarizers(agent)
    documents = tuple(_bounded(document for loader in loaders for document in loader.documents))
    given_backend, loader_backends, paths = None, [], {}
    with reading(agent, Fact.BACKEND):
        given_backend = _given_backend(agent)
        loader_backends = [loader.describe(loader.files.original) for loader in loaders]
        prompt = agent.declared.get("system_prompt")
        paths = virtual_paths(agent, [text_of(getattr(prompt, "content", prompt)), *(each.text for each in documents)])
    return Context(
        tuple(skill_sources),
        tuple(memory_files),
        tuple(bare_skills),
        tuple(bare_memory),
        documents,
        tuple(summarizers),
        given_backend,
        tuple(loader_backends),
        paths,
    )


def _loaders(agent: LiveAgent, class_name: str, argument: str, backend: names.Private) -> Iterator[ContextLayer]:
    for layer in agent.middleware:
        if library_base(layer, class_name, "deepagents."):
            yield ContextLayer(layer, backend.of(layer), agent, argument)


def _bounded(documents: Iterable[Document]) -> Iterator[Document]:
    remaining = MAX_DOCUMENT_CHARACTERS
    for document in documents:
        if len(document.text) <= remaining:
            remaining -= len(document.text)
            yield document


def _given_backend(agent: LiveAgent) -> Backend | None:
    if agent.deep is None:
        return None
    return describe_backend(instance_of(agent.deep.arguments.get("backend")), agent.deep.place.argument("backend"))


def virtual_paths(agent: LiveAgent, texts: Iterable[str]) -> dict[str, str]:
    """The paths in the texts that the file tools can open and a shell cannot, each with its file on the host."""
    backend = instance_of(file_backend(agent))
    default = backend.default if kind_of(backend) == "composite" else backend
    if backend is None or not (kind_of(default) == "shell" or agent.layers_of("ShellToolMiddleware")):
        return {}
    files = LocalFiles(backend, agent)
    paths = list(dict.fromkeys(path.rstrip(".") for text in texts for path in _ABSOLUTE.findall(text)))
    on_host = {path: files.locate(path).host_path for path in paths if not os.path.lexists(path)}
    return {path: str(found) for path, found in on_host.items() if found and os.path.lexists(found)}
