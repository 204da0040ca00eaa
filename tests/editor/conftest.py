import asyncio
import sys
import textwrap

import pytest_asyncio
from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import ClientServerConfig, client_capabilities

PATIENCE = 120
EVERYTHING = types.Range(types.Position(0, 0), types.Position(10_000, 0))


class Editor:
    """A client of a real server. Files are named relative to `folder`."""

    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    @classmethod
    async def start(cls, folder, *arguments, workspace=None):
        command = [sys.executable, "-P", "-m", "stacklint", "server", *map(str, arguments)]
        client = await ClientServerConfig(server_command=command).start()
        client.feature(types.WORKSPACE_INLAY_HINT_REFRESH)(lambda _params: None)
        folders = [types.WorkspaceFolder(workspace.as_uri(), "workspace")] if workspace else None
        capabilities = client_capabilities("visual-studio-code")
        await client.initialize_session(types.InitializeParams(capabilities, workspace_folders=folders))
        return cls(client, folder)

    async def stop(self):
        await self.client.shutdown_session()
        await self.client.stop()

    def id(self, name):
        return types.TextDocumentIdentifier((self.folder / name).as_uri())

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(
            text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        )

    def text(self, name):
        return (self.folder / name).read_bytes().decode("utf-8-sig")

    def open(self, name):
        item = types.TextDocumentItem(self.id(name).uri, "python", 1, self.text(name))
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, name, text):
        document = types.VersionedTextDocumentIdentifier(version=2, uri=self.id(name).uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, name, text):
        self.write(name, text)
        if self.id(name).uri.endswith(".py"):
            self.type(name, self.text(name))
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.id(name)))

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.01)

    async def diagnostics(self, name, *rules):
        """Waits until the file shows exactly these."""
        uri, shown = self.id(name).uri, self.client.diagnostics
        try:
            await self.until(lambda: uri in shown and sorted(each.code for each in shown[uri]) == sorted(rules))
        except TimeoutError:
            raise AssertionError(f"{name} never showed {rules}: {shown}") from None
        return shown[uri]

    async def hints(self, name):
        hints = await self.client.text_document_inlay_hint_async(types.InlayHintParams(self.id(name), EVERYTHING))
        return {hint.position.line: hint.label for hint in hints}

    async def hover(self, name, position):
        hover = await self.client.text_document_hover_async(types.HoverParams(self.id(name), position))
        return hover and hover.contents.value

    async def actions(self, name):
        params = types.CodeActionParams(self.id(name), EVERYTHING, types.CodeActionContext([]))
        return {action.title: action for action in await self.client.text_document_code_action_async(params)}

    def marked(self, name, span):
        """The text in a range, as an editor that counts in UTF-16 finds it."""
        units = self.text(name).encode("utf-16-le")
        return units[_offset(self.text(name), span.start) : _offset(self.text(name), span.end)].decode("utf-16-le")

    def apply(self, action):
        for uri, edits in action.edit.changes.items():
            text = self.text(name := to_fs_path(uri))
            units = text.encode("utf-16-le")
            for edit in reversed(edits):
                start, end = _offset(text, edit.range.start), _offset(text, edit.range.end)
                units = units[:start] + edit.new_text.encode("utf-16-le") + units[end:]
            self.save(name, units.decode("utf-16-le").encode())


def _offset(text, position):
    above = "".join(f"{line}\n" for line in text.split("\n")[: position.line])
    return len(above.encode("utf-16-le")) + 2 * position.character


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def _server(tmp_path_factory):
    trusted = tmp_path_factory.mktemp("home") / "trusted"
    trusted.mkdir()
    editor = await Editor.start(trusted, "--trust", trusted)
    yield editor
    await editor.stop()


@pytest_asyncio.fixture(loop_scope="module")
async def editor(_server, tmp_path):
    """A new, trusted workspace folder. The server is shared, since its first run imports the libraries."""
    client, folder = _server.client, _server.folder / f"{tmp_path.name} 项目"
    folder.mkdir()
    workspace = [types.WorkspaceFolder(folder.as_uri(), folder.name)]

    def rearrange(added, removed):
        event = types.WorkspaceFoldersChangeEvent(added, removed)
        client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))

    rearrange(workspace, [])
    client.messages.clear()
    yield Editor(client, folder)
    for file in folder.rglob("*.py"):
        client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(file.as_uri())))
    rearrange([], workspace)
