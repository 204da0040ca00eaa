"""What the skills and the memory middleware share: a backend, and a list of paths that the user wrote somewhere."""

import hashlib
from typing import Any

from stacklint.snapshot import Backend, Place
from stacklint.snapshot.context import BareString, Document
from stacklint.worker.describe.backends.backend import describe_backend
from stacklint.worker.describe.backends.local_files import LocalFiles
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.tree import LiveAgent

MAX_DOCUMENT_BYTES = 50_000


class ContextLayer:
    """One middleware. `argument` is the one of `create_deep_agent` from which the library makes such a middleware."""

    def __init__(self, layer: Any, backend: Any, agent: LiveAgent, argument: str) -> None:
        self.layer, self.agent = layer, agent
        self.files = LocalFiles(backend, agent)
        self.paths = [str(source) for source in layer.sources]
        self.documents: list[Document] = []
        creation = creation_of(layer)
        self._given: Any
        if creation and creation.direct:
            self._given, self._listed = creation.arguments.get("sources"), creation.place.argument("sources")
            self._backend_place = creation.place.argument("backend")
        else:
            self._given, self._listed = agent.declaring(argument).declared.get(argument), agent.argument(argument)
            self._backend_place = agent.argument("backend")

    def bare_string(self) -> BareString | None:
        """A path of one character works by luck. A subclass hides its argument, so there the letters give it away."""
        was_split = len(self.paths) > 1 and all(len(path) == 1 for path in self.paths)
        if not was_split or (isinstance(self._given, list | tuple) and len(self.paths) < 4):
            return None
        text = "".join(self.paths)
        place = self._listed.text(text) if self._given is None else self._listed
        return BareString(text, place, self.describe(self.files.locate("/").backend))

    def place_of(self, position: int) -> Place:
        return self._listed.text(self.paths[position]) if self._given is None else self._listed.item(position)

    def describe(self, backend: Any) -> Backend:
        described = describe_backend(backend, self._backend_place)
        return described or Backend("other", "None", self._backend_place)

    def keep(self, path: str, content: bytes, place: Place) -> None:
        text, rest = content[:MAX_DOCUMENT_BYTES].decode(errors="ignore"), content[MAX_DOCUMENT_BYTES:]
        file = self.files.locate(path).host_path
        digest = hashlib.sha256(rest).hexdigest() if rest else ""
        self.documents.append(Document(path, text, place, digest, str(file) if file else None))
