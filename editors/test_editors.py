"""The server in real editors. These are slow, and run only on request: `pytest editors`.

They need `nvim`, `code-server`, `chromium` and `npm` on PATH.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

REPOSITORY = Path(__file__).parent.parent
PATIENCE_MS = 120_000
AGENT = """\
from deepagents import create_deep_agent


def ping() -> str:
    "Answer with pong."
    return "pong"


agent = create_deep_agent("anthropic:claude-haiku-4-5", [ping], system_prompt="你好 👋 Use the `nope` tool.")
"""
NEOVIM_STEPS = """
local function wait(condition) assert(vim.wait(120000, condition), "timed out") end
vim.cmd.edit("agent.py")
wait(function() return #vim.diagnostic.get(0) == 1 and #vim.lsp.inlay_hint.get({ bufnr = 0 }) == 2 end)
local found = vim.diagnostic.get(0)[1]
local marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
local hints = vim.tbl_map(function(hint) return hint.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true })
wait(function() return vim.bo.modified end)
vim.cmd("silent write")
wait(function() return #vim.diagnostic.get(0) == 0 end)
io.stdout:write(vim.json.encode({ rule = found.code, marked = marked, hints = hints }))
"""
# The Python extension is not in any package registry. This offers the part of its API that ours calls.
PYTHON_EXTENSION = """
const vscode = require("vscode");
exports.activate = () => ({ environments: {
  getActiveEnvironmentPath: () => ({ id: "selected", path: PYTHON }),
  resolveEnvironment: async ({ path }) => ({ executable: { uri: vscode.Uri.file(path) } }),
  onDidChangeActiveEnvironmentPath: new vscode.EventEmitter().event,
} });
"""
QUIET = {
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "chat.disableAIFeatures": True,
    "workbench.startupEditor": "none",
    "security.workspace.trust.startupPrompt": "never",
    "files.autoSave": "off",
}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work" / "support"
    folder.mkdir(parents=True)
    (folder / "agent.py").write_text(AGENT, encoding="utf-8")
    (folder / "pyproject.toml").touch()
    return folder


def test_neovim_with_the_lines_from_the_docs(folder, tmp_path):
    docs = (REPOSITORY / "docs" / "integrations.md").read_text(encoding="utf-8")
    (tmp_path / "init.lua").write_text(re.search(r"```lua\n(.*?)```", docs, re.DOTALL)[1])
    (tmp_path / "steps.lua").write_text(NEOVIM_STEPS)
    environment = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["nvim", "-u", tmp_path / "init.lua", "-l", tmp_path / "steps.lua"]
    seen = json.loads(subprocess.check_output(command, cwd=folder, env=environment))

    assert (seen["rule"], seen["marked"].strip("`")) == ("prompt-unknown-tool", "nope")
    assert [re.sub(r"[\d,]+", "N", label) for label in seen["hints"]] == ["N tokens", "N tokens a call"]
    assert "# stacklint: ignore[prompt-unknown-tool]" in (folder / "agent.py").read_text(encoding="utf-8")


@pytest.fixture
def code_server(tmp_path):
    """The address of VS Code, with our packaged extension installed."""
    source = shutil.copytree(REPOSITORY / "editors" / "vscode", tmp_path / "extension")
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=source, check=True)
    subprocess.run(["npm", "run", "package"], cwd=source, check=True)

    python = tmp_path / "extensions" / "ms-python.python-1.0.0"
    python.mkdir(parents=True)
    (python / "main.js").write_text(PYTHON_EXTENSION.replace("PYTHON", json.dumps(sys.executable)))
    manifest = {"publisher": "ms-python", "name": "python", "version": "1.0.0", "main": "main.js"}
    manifest |= {"engines": {"vscode": "^1.91.0"}, "capabilities": {"untrustedWorkspaces": {"supported": True}}}
    (python / "package.json").write_text(json.dumps(manifest | {"activationEvents": []}))
    (tmp_path / "data" / "User").mkdir(parents=True)
    (tmp_path / "data" / "User" / "settings.json").write_text(json.dumps(QUIET))

    node = Path(shutil.which("code-server")).parent
    environment = {"HOME": str(tmp_path), "PATH": f"{node}{os.pathsep}{os.defpath}", "EXTENSIONS_GALLERY": "{}"}
    command = ["code-server", "--user-data-dir", tmp_path / "data", "--extensions-dir", tmp_path / "extensions"]
    subprocess.run([*command, "--install-extension", source / "stacklint.vsix"], env=environment, check=True)
    command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, process_group=0) as server:
        try:
            yield next(match[0] for line in server.stdout if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def test_vs_code_waits_for_trust_and_then_uses_the_selected_interpreter(folder, code_server, tmp_path):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"{code_server}/?folder={folder}")
        page.get_by_role("treeitem", name="agent.py").dblclick()
        expect(page.locator(".notifications-toasts")).to_contain_text("waits until you trust this workspace")
        expect(page.locator(".squiggly-warning, .squiggly-error")).to_have_count(0)

        page.get_by_role("button", name="Restricted Mode").first.click()
        page.get_by_role("button", name="Trust", exact=True).click()
        expect(page.get_by_role("button", name="Restricted Mode")).to_have_count(0)
        page.locator(".monaco-modal-editor-block .codicon-close").first.click()
        page.get_by_role("treeitem", name="agent.py").dblclick()
        expect(page.locator(".view-lines")).to_contain_text(re.compile(r"tokens\sa\scall"))
        expect(page.locator(".squiggly-warning")).to_have_count(1)

        page.keyboard.press("Control+End")
        page.keyboard.type("1 / 0")
        page.keyboard.press("Control+s")
        expect(page.locator(".squiggly-error")).to_have_count(1)

    (started,) = {line for log in tmp_path.rglob("*stacklint.log") for line in log.open() if "--trust" in line}
    assert json.loads(started)[1:] == ["server", "--trust", str(folder), "--python", sys.executable]
