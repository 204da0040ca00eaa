"""The texts that the user wrote for an agent's model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint.kit.code.requests import prompt_authors
from stacklint.snapshot import Agent, Place, Snapshot
from stacklint.wording import shortened

SENTENCE_END = re.compile(r"(?<=[.!?;])\s|[\n。；！]")
_MAX_QUOTE = 120


@dataclass(frozen=True)
class AuthoredText:
    text: str
    place: Place
    path: str | None = None
    """Of a memory or skill file, which several agents may share."""

    @property
    def title(self) -> str:
        return f"`{self.path}`" if self.path else "the prompt"

    def place_of(self, fragment: str, label: str) -> Place:
        return self.place.labelled("loaded from here") if self.path else self.place.text(fragment).labelled(label)

    def line_at(self, position: int) -> tuple[int, str]:
        """The number and the text of the line around a character."""
        number = self.text.count("\n", 0, position)
        return number + 1, self.text.split("\n")[number]

    def note(self, agent: Agent, line: int, words: str) -> str:
        quote = shortened(words.strip(), _MAX_QUOTE)
        return f"{self.path}:{line}: {quote}" if self.path else f"`{agent.route_to()}` reads: {quote}"


def authored_texts(agent: Agent, snapshot: Snapshot) -> Iterator[AuthoredText]:
    """The user's parts of the system prompt, and then the memory and skills that loaded."""
    yield from authored_prompts(agent, snapshot)
    for document in agent.context.documents:
        yield AuthoredText(document.text, document.place, document.path)


def authored_prompts(agent: Agent, snapshot: Snapshot) -> Iterator[AuthoredText]:
    """What is sent of `system_prompt`, of the user's profiles, and of the text that the user's hooks add."""
    if (request := agent.request) is None:
        return
    if (prompt := agent.declared.system_prompt) and prompt in request.system_prompt:
        yield AuthoredText(prompt, agent.place.argument("system_prompt"))
    for registration in snapshot.profiles.behind(agent.profile_lookup) if agent.kind == "deep" else ():
        for field in ("base_system_prompt", "system_prompt_suffix"):
            if (text := getattr(registration.profile, field)) and text in request.system_prompt:
                yield AuthoredText(text, registration.field(field))
    for author in prompt_authors(agent, snapshot):
        if not author.middleware.library_lineage:
            text = "".join(part.text for part in request.prompt if part.source == author.middleware.name)
            yield AuthoredText(text, author.definition)
