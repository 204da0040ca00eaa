// Starts one `stacklint server` for each folder of a trusted workspace. The server does everything else.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const IS_WINDOWS = process.platform === "win32";
const BUILDS_AN_AGENT = /\bcreate_(deep_)?agent\b/;

let clients = [];
let restarting = Promise.resolve();
// Why nothing is checked. It is shown once, and only to someone who opens an agent.
let obstacle;
const said = new Set();

function activate(context) {
  const log = vscode.window.createOutputChannel("stacklint");
  const environments = pythonEnvironments().catch((error) => log.appendLine(`The Python extension failed: ${error}`));
  const restart = () => {
    restarting = restarting
      .then(stopAll)
      .then(async () => startAll(await environments, log))
      .catch((error) => log.appendLine(String(error)));
  };
  context.subscriptions.push(
    log,
    vscode.commands.registerCommand("stacklint.restart", () => (said.clear(), restart())),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(restart),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("stacklint") && restart()),
    vscode.workspace.onDidOpenTextDocument(explainObstacle),
  );
  environments.then((api) => api && context.subscriptions.push(api.onDidChangeActiveEnvironmentPath(restart)));
  restart();
}

async function pythonEnvironments() {
  return (await vscode.extensions.getExtension("ms-python.python")?.activate())?.environments;
}

async function startAll(environments, log) {
  obstacle = undefined;
  const folders = (vscode.workspace.workspaceFolders ?? []).filter((folder) => folder.uri.scheme === "file");
  if (!vscode.workspace.isTrusted) {
    // Not even a server without `--trust`: the program that we would find may be the workspace's own.
    obstacle = "stacklint checks an agent by running its code, so it waits until you trust this workspace.";
  } else if (folders.length === 0) {
    obstacle = "stacklint checks the agents of an open folder. Open the project's folder.";
  } else {
    await Promise.allSettled(folders.map((folder) => start(folder, environments, log)));
  }
  vscode.workspace.textDocuments.forEach(explainObstacle);
}

async function start(folder, environments, log) {
  const cwd = folder.uri.fsPath;
  const python = setting("python", folder) ?? (await selectedPython(folder, environments));
  const command = setting("path", folder) ?? findProgram(python, cwd);
  if (!command) {
    obstacle = "stacklint is not installed in this project's environment. Install it, or set `stacklint.path`.";
    return log.appendLine(obstacle);
  }
  const args = ["server", "--trust", cwd, ...(python ? ["--python", python] : [])];
  log.appendLine(JSON.stringify([command, ...args]));
  const client = new LanguageClient("stacklint", { command, args, options: { cwd } }, {
    workspaceFolder: folder,
    outputChannel: log,
    documentSelector: ["**/*.py", "**/*.md", "**/pyproject.toml"].map((glob) => ({ scheme: "file", pattern: glob })),
    middleware: onlyFor(folder),
  });
  clients.push(client);
  await client.start();
}

// Each file belongs to one folder's server, also where one folder lies within another.
function onlyFor(folder) {
  const owner = (uri) => vscode.workspace.getWorkspaceFolder(uri)?.uri.toString();
  const isOwn = (uri) => owner(uri) === folder.uri.toString();
  const isNested = (uri) => owner(uri)?.startsWith(`${folder.uri}/`);
  const ifOwn = (document, ...rest) => (isOwn(document.uri) ? rest.pop()(document, ...rest) : undefined);
  return {
    didOpen: ifOwn,
    didSave: ifOwn,
    didClose: ifOwn,
    didChange: (event, next) => (isOwn(event.document.uri) ? next(event) : undefined),
    provideHover: ifOwn,
    provideInlayHints: ifOwn,
    provideCodeActions: ifOwn,
    handleDiagnostics: (uri, diagnostics, next) => next(uri, isNested(uri) ? [] : diagnostics),
  };
}

function setting(name, folder) {
  const value = vscode.workspace.getConfiguration("stacklint", folder).get(name);
  if (!value) return undefined;
  const expanded = value.replace(/^~(?=[\\/])/, os.homedir).replaceAll("${workspaceFolder}", () => folder.uri.fsPath);
  return path.basename(expanded) === expanded ? expanded : path.resolve(folder.uri.fsPath, expanded);
}

async function selectedPython(folder, environments) {
  const environment = await environments?.resolveEnvironment(environments.getActiveEnvironmentPath(folder.uri));
  return environment?.executable.uri?.fsPath;
}

function findProgram(python, cwd) {
  const beside = python ? [path.dirname(python), path.join(path.dirname(python), "Scripts")] : [];
  const own = path.join(cwd, ".venv", IS_WINDOWS ? "Scripts" : "bin");
  const folders = [...beside, own, ...(process.env.PATH ?? "").split(path.delimiter)].filter(path.isAbsolute);
  return folders.map((each) => path.join(each, IS_WINDOWS ? "stacklint.exe" : "stacklint")).find(fs.existsSync);
}

function explainObstacle(document) {
  if (obstacle && !said.has(obstacle) && document.languageId === "python" && BUILDS_AN_AGENT.test(document.getText())) {
    said.add(obstacle);
    vscode.window.showWarningMessage(obstacle);
  }
}

async function stopAll() {
  const stopping = clients;
  clients = [];
  await Promise.allSettled(stopping.map((client) => client.dispose()));
}

module.exports = { activate, deactivate: stopAll };
