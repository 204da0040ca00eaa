"""The skills and memory files of which the snapshot holds only a part."""

from stacklint.kit.declaring import Unsure
from stacklint.snapshot import Agent


def unread_documents(agent: Agent) -> list[Unsure]:
    """One for each entry of `skills=` or `memory=` that is cut short."""
    context = agent.context
    whole = {document.path for document in context.documents if not document.rest}
    files = [(skill.path, source.place) for source in context.skill_sources for skill in source.skills]
    files += [
        (file.path, file.place)
        for file in context.memory_files
        if file.status == "found" or (file.status == "unread" and file.backend.on_disk)
    ]
    cut = {place: path for path, place in reversed(files) if path not in whole}
    return [Unsure(f"there is too much text here, so not all of `{path}` was read", at=at) for at, path in cut.items()]
