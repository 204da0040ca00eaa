"""What the user could cut from the system prompt: sections, repeats, memory files and skills."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from stacklint.snapshot import USER, Agent, PromptPart, Request
from stacklint.tokens.authors import owner_of
from stacklint.tokens.edits import Reduction, SavingKind
from stacklint.tokens.mentions import is_in_text
from stacklint.tokens.passages import PromptSpan, repeats, sections, size
from stacklint.wording import shortened

MAX_TRIED = 4
"""Only this many cuts of each kind, the longest, are counted again."""
LONGEST_SUBJECT = 60
_NO_MEMORY = "(No memory loaded)"
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
"""deepagents leaves these out of a memory file."""
_INSTRUCTIONS = {"MemoryMiddleware": "\n\n<memory_guidelines>", "SkillsMiddleware": "\n\n**How to Use Skills"}
"""How the library's text after the files, or after the list, begins."""


@dataclass(frozen=True)
class _Cut:
    kind: SavingKind
    subject: str
    where: str
    passages: Sequence[PromptSpan]
    placeholder: str = ""
    """What the library would write in its place."""


def prompt_edits(agent: Agent, request: Request) -> Iterator[Reduction]:
    prompt, parts, memories = request.system_prompt, list(_parts(request)), list(_memories(request))
    own = [_at_home(part) for part in parts if owner_of(agent, part.home) == "yours"]
    editable = [*own, *memories]
    for cuts in (
        _section_cuts(prompt, editable),
        _repeat_cuts(request, editable, parts),
        _memory_cuts(memories),
        _skill_cuts(agent, request, parts),
        _instruction_cuts(agent, prompt, parts),
    ):
        for cut in heapq.nlargest(MAX_TRIED, cuts, lambda cut: sum(size(each.of(prompt)) for each in cut.passages)):
            smaller = replace(request, prompt=(PromptPart(USER, _apply(cut, prompt)),))
            yield Reduction(cut.kind, cut.subject, "", smaller, cut.where)


def _parts(request: Request) -> Iterator[PromptSpan]:
    start = 0
    for part in request.prompt:
        yield PromptSpan(start, start := start + len(part.text), part.source)


def _at_home(part: PromptSpan) -> PromptSpan:
    return replace(part, home="your system prompt" if part.home == USER else f"the text that {part.home} adds")


def _is_loader(agent: Agent, source: str) -> bool:
    """A subclass of the user's still writes the library's text."""
    return any(layer.name == source for loader in _INSTRUCTIONS for layer in agent.layers_of(loader))


def _memories(request: Request) -> Iterator[PromptSpan]:
    for path, content in request.loaded_memory.items():
        for text in (_COMMENT.sub("", content).rstrip(), content.rstrip()):
            if text and (start := request.system_prompt.rfind(f"{path}\n\n{text}")) >= 0:
                start += len(f"{path}\n\n")
                yield PromptSpan(start, start + len(text), path)
                break


def _section_cuts(prompt: str, editable: Iterable[PromptSpan]) -> Iterator[_Cut]:
    for within in editable:
        for section in sections(prompt, within):
            yield _Cut("cut-section", _opening(section.of(prompt)), f"in {section.home}", [section])


def _repeat_cuts(request: Request, editable: Sequence[PromptSpan], parts: Iterable[PromptSpan]) -> Iterator[_Cut]:
    prompt = request.system_prompt
    blanked = _apply(_Cut("cut-repeat", "", "", editable), prompt, keep_length=True)
    fixed = [
        *((f"the description of {tool.name}", tool.description) for tool in request.tools if not tool.deferred),
        *((f"the text of {part.home}", part.of(blanked)) for part in parts),
    ]
    for repeat in repeats(prompt, editable, fixed):
        homes = list(dict.fromkeys(copy.home for copy in repeat.copies))
        where = f"in {' and '.join(homes)}, " + (
            "more than once" if homes == [repeat.original] else f"and already in {repeat.original}"
        )
        yield _Cut("cut-repeat", _opening(repeat.copies[0].of(prompt)), where, repeat.copies)


def _memory_cuts(memories: Sequence[PromptSpan]) -> Iterator[_Cut]:
    for text in memories:
        start = text.start - len(f"{text.home}\n\n")
        if len(memories) == 1:
            yield _Cut("cut-memory", text.home, "", [replace(text, start=start)], _NO_MEMORY)
        elif text.start == min(each.start for each in memories):
            yield _Cut("cut-memory", text.home, "", [PromptSpan(start, text.end + 2, text.home)])
        else:
            yield _Cut("cut-memory", text.home, "", [replace(text, start=start - 2)])


def _skill_cuts(agent: Agent, request: Request, parts: Sequence[PromptSpan]) -> Iterator[_Cut]:
    prompt = request.system_prompt
    listings = [part for part in parts if _is_loader(agent, part.home)]
    elsewhere = replace(request, prompt=tuple(part for part in request.prompt if not _lists_skills(agent, part.source)))
    for name, path in request.loaded_skills.items():
        start = prompt.rfind(f"\n- **{name}**: ")
        end = prompt.find("\n", prompt.find(f"`{path}`", start))
        # If a hook has rewritten the list, it is not known where the library's text begins and ends.
        listing = next((part for part in listings if part.start <= start < end <= part.end), None)
        if listing is None or is_in_text(name, agent, elsewhere):
            continue
        if len(request.loaded_skills) > 1:
            where = f"{path}, one of {len(request.loaded_skills)} skills; a shorter description saves part of it"
            yield _Cut("drop-skill", name, where, [PromptSpan(start, end, path)])
        else:
            layer = agent.layer(listing.home)
            holder = "`skills=`" if layer and layer.origin == "default" else f"your {listing.home}"
            where = f"{path}, the only skill, so the instructions on skills go with {holder}"
            yield _Cut("drop-skill", name, where, [listing])


def _lists_skills(agent: Agent, source: str) -> bool:
    return any(layer.name == source for layer in agent.layers_of("SkillsMiddleware"))


def _instruction_cuts(agent: Agent, prompt: str, parts: Iterable[PromptSpan]) -> Iterator[_Cut]:
    for part in parts:
        layer = agent.layer(part.home)
        for loader, opening in _INSTRUCTIONS.items():
            if layer and layer.is_a(loader) and (start := prompt.rfind(opening, part.start, part.end)) >= 0:
                text = f"a `system_prompt` that ends before `{opening.strip()}`"
                if layer.origin == "default":
                    argument = loader.removesuffix("Middleware").lower()
                    where = f"in place of `{argument}=`, pass a {loader} with {text}"
                else:
                    where = f"give your {layer.name} {text}"
                yield _Cut("cut-instructions", part.home, where, [replace(part, start=start)])


def _apply(cut: _Cut, prompt: str, *, keep_length: bool = False) -> str:
    for passage in sorted(cut.passages, key=lambda passage: -passage.start):
        filler = " " * (passage.end - passage.start) if keep_length else cut.placeholder
        prompt = prompt[: passage.start] + filler + prompt[passage.end :]
    return prompt


def _opening(text: str) -> str:
    line = text.strip().partition("\n")[0].strip()
    return shortened(line, LONGEST_SUBJECT)
