"""Skills, memory and summarization."""

import contextlib
from collections.abc import Iterable, Iterator

from stacklint.snapshot import Backend, Problem
from stacklint.snapshot.context import BareString, Context, Document, MemoryFile, SkillSource, Summarizer
from stacklint.worker.describe.backends.backend import describe_backend, instance_of
from stacklint.worker.describe.context.loaders import Loader
from stacklint.worker.describe.context.memory import describe_memory
from stacklint.worker.describe.context.skills import describe_skills
from stacklint.worker.describe.context.summarization import describe_summarizers
from stacklint.worker.spy.tree import LiveAgent
from stacklint.worker.tracing.frames import definition_of
from stacklint.worker.tracing.journal import journal

MAX_DOCUMENT_CHARACTERS = 400_000
"""For all the documents of one agent."""


def describe_context(agent: LiveAgent) -> Context:
    loaders: list[Loader] = []
    memory_files: list[MemoryFile] = []
    bare_memory: list[BareString] = []
    with _or_gap("memory", agent):
        for loader in _loaders(agent, "MemoryMiddleware", "memory"):
            loaders.append(loader)
            if bare := loader.bare_string():
                bare_memory.append(bare)
            else:
                memory_files += describe_memory(loader)
    skill_sources: list[SkillSource] = []
    bare_skills: list[BareString] = []
    with _or_gap("skills", agent):
        for loader in _loaders(agent, "SkillsMiddleware", "skills"):
            loaders.append(loader)
            if bare := loader.bare_string():
                bare_skills.append(bare)
            else:
                skill_sources += describe_skills(loader)
    summarizers: list[Summarizer] = []
    with _or_gap("summarization trigger", agent):
        summarizers += describe_summarizers(agent)
    return Context(
        tuple(skill_sources),
        tuple(memory_files),
        tuple(bare_skills),
        tuple(bare_memory),
        tuple(_bounded(document for loader in loaders for document in loader.documents)),
        tuple(summarizers),
        _given_backend(agent),
        tuple(loader.describe(loader.files.original) for loader in loaders),
    )


def _loaders(agent: LiveAgent, class_name: str, argument: str) -> Iterator[Loader]:
    """The user may have a class of the same name that is no kin of the library's."""
    for layer in agent.middleware:
        named = (base for base in type(layer).__mro__ if base.__name__ == class_name and not definition_of(base))
        if any(base.__module__.startswith("deepagents.") for base in named):
            yield Loader(layer, agent, argument)


@contextlib.contextmanager
def _or_gap(topic: str, agent: LiveAgent) -> Iterator[None]:
    """This reads private names of the library, and the user's files. A surprise costs one topic, not the run."""
    try:
        yield
    except Exception as error:
        message = f"the {topic} of {agent.name} could not be inspected: {type(error).__name__}: {error}"
        journal.gaps.append(Problem(message, place=agent.place))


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
