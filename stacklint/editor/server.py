"""The protocol: what the editor tells and asks, and when it is told something."""

import asyncio
import functools
import os
import shlex
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from stacklint import __version__
from stacklint.editor.checker import Checker, CheckRequest
from stacklint.editor.results import Results
from stacklint.editor.roots import Root
from stacklint.editor.trust import Trust
from stacklint.editor.view import SOURCE, EditorView, file_of, workspace_folders
from stacklint.output.terminal import one_line
from stacklint.targets.options import LoadOptions

_UNTRUSTED = (
    "stacklint checks an agent by running its code, so it leaves {folder} alone. "
    "If you trust that code, start the server as `stacklint server --trust {folder}`."
)


def serve(trust: Trust, options: LoadOptions) -> None:
    """Runs the server on stdin and stdout, until the editor ends it."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A rule of the user's may print.
    # pygls splits lines at form feeds too, so it would misplace incremental changes.
    server = LanguageServer(SOURCE, __version__, types.TextDocumentSyncKind.Full)
    session = Session(server, trust, options)

    def leave(number: int, _frame: object) -> None:
        session.checker.stop()
        os._exit(128 + number)  # Unwinding would wait for the thread that reads stdin.

    signal.signal(signal.SIGINT, leave)
    signal.signal(signal.SIGTERM, leave)
    try:
        server.start_io(sys.stdin.buffer, output)
    finally:
        session.checker.stop()


class Session:
    def __init__(self, server: LanguageServer, trust: Trust, options: LoadOptions) -> None:
        self._server, self._trust = server, trust
        self._results: dict[Root, Results] = {}
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._said: set[str] = set()
        self._pending = CheckRequest()
        self._owed: set[Path] = set()
        """The files that were opened or saved, and have had no diagnostics since."""
        self._is_answered = asyncio.Event()
        self._is_answered.set()
        self.checker = Checker(trust, options, self)
        quick_fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])
        # pygls marks its handlers with attributes, which a bound method cannot take.
        for method, handler, option in (
            (types.TEXT_DOCUMENT_DID_OPEN, self._opened, None),
            (types.TEXT_DOCUMENT_DID_SAVE, self._saved, None),
            (types.TEXT_DOCUMENT_DID_CLOSE, self._rearranged, None),
            (types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, self._rearranged, None),
            (types.TEXT_DOCUMENT_HOVER, self._hover, None),
            (types.TEXT_DOCUMENT_INLAY_HINT, self._hints, None),
            (types.TEXT_DOCUMENT_CODE_ACTION, self._actions, quick_fixes),
        ):
            server.feature(method, option)(functools.partial(handler))

    def checked(self, root: Root, results: Results) -> None:
        self._soon(self._show, root, results)

    def answered(self, request: CheckRequest) -> None:
        self._soon(self._finish, request)

    def warned(self, message: str) -> None:
        self._soon(self._say_once, message, message)

    def _soon(self, call: Callable[..., None], *arguments: object) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(call, *arguments)

    def _opened(self, params: types.DidOpenTextDocumentParams) -> None:
        file = file_of(params.text_document.uri)
        if file and self._trust.covers(file):
            self._ask(file)
        elif file and file.suffix == ".py" and "site-packages" not in file.parts:
            folders = filter(file.is_relative_to, workspace_folders(self._server.workspace))
            self._say_once(_UNTRUSTED, _UNTRUSTED.format(folder=shlex.quote(str(next(folders, file.parent)))))

    def _saved(self, params: types.DidSaveTextDocumentParams) -> None:
        if (file := file_of(params.text_document.uri)) and self._trust.covers(file):
            self._ask(file, is_save=True)

    def _rearranged(self, _params: object) -> None:
        self._ask(None)

    def _ask(self, file: Path | None, *, is_save: bool = False) -> None:
        self._loop, workspace = asyncio.get_running_loop(), self._server.workspace
        touched = {file} if file else set()
        self._owed |= touched
        self._pending = CheckRequest(
            list(workspace_folders(workspace)),
            [opened for document in workspace.text_documents.values() if (opened := file_of(document.uri))],
            self._pending.touched | touched,
            self._pending.is_save or is_save,
        )
        self._is_answered.clear()
        self.checker.ask(self._pending, file if is_save else None)

    def _show(self, root: Root, results: Results) -> None:
        earlier = self._results.pop(root, Results())
        if results != Results():
            self._results[root] = results
        # An answer that is already out of date pays no debt: the newer one is on its way.
        self._publish({file for file in self._owed if _is_as_saved(file, results)})
        offered = self._server.client_capabilities.workspace
        can_refresh = offered and offered.inlay_hint and offered.inlay_hint.refresh_support
        if can_refresh and (results.costs, results.texts) != (earlier.costs, earlier.texts):
            self._server.workspace_inlay_hint_refresh(None)

    def _finish(self, request: CheckRequest) -> None:
        if request is self._pending:
            self._pending = replace(request, touched=frozenset(), is_save=False)
            self._publish(set(self._owed))
            self._is_answered.set()

    def _publish(self, owed: set[Path]) -> None:
        """The diagnostics of `owed`, and of each file in which they have changed."""
        view = self._view()
        self._owed -= owed
        current = {view.uri(file): view.diagnostics(file) for file in sorted(view.files_with_findings())}
        forced = {view.uri(file) for file in owed}
        for uri in sorted({*current, *self._published, *forced}):
            if uri in forced or current.get(uri) != self._published.get(uri):
                params = types.PublishDiagnosticsParams(uri, current.get(uri, []))
                self._server.text_document_publish_diagnostics(params)
        self._published = current

    def _say_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            text = one_line(message).replace("](", "] (")  # VS Code makes links of Markdown here.
            self._server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, text))

    def _view(self) -> EditorView:
        return EditorView(list(self._results.values()), self._server.workspace)

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        file = file_of(params.text_document.uri)
        return self._view().hover(file, params.position) if file else None

    async def _hints(self, params: types.InlayHintParams) -> list[types.InlayHint]:
        if (file := file_of(params.text_document.uri)) is None or not self._trust.covers(file):
            return []
        if not any(file in results.costs for results in self._results.values()) or file in self._owed:
            await self._is_answered.wait()
        return list(self._view().hints(file, params.range))

    def _actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        file, only = file_of(params.text_document.uri), params.context.only
        if file is None or (only and types.CodeActionKind.QuickFix not in only):
            return []
        return list(self._view().actions(file, params.range, self._trust.folders))


def _is_as_saved(file: Path, results: Results) -> bool:
    try:
        return results.texts.get(file) == file.read_text("utf-8-sig", "replace")
    except OSError:
        return False
