"""How `check --watch` and the language server answer a save, and what they use in between. Linux only."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

AGENT = """
from pathlib import Path
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from prompts import PROMPT

disk = FilesystemBackend(Path(__file__).parent, virtual_mode=True)
agent = create_deep_agent(
    "anthropic:claude-sonnet-4-6", system_prompt=PROMPT, backend=disk, memory=["/AGENTS.md"], skills=["/skills/"]
)
"""
FILES = {
    "agent.py": AGENT,
    "prompts.py": "PROMPT = 'Hi.'\n",
    "AGENTS.md": "Notes.\n",
    "skills/notes/SKILL.md": "---\nname: notes\ndescription: Notes.\n---\n",
}
CROWD = {f"package_{number // 20}/module_{number}.py": "def work():\n    pass\n" for number in range(5000)}
IDLE_SECONDS = 20
SAVES = 200


def project(name, files):
    folder = Path(name).resolve()
    for file, text in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text)
    return folder


def timed_save(file, answered, pause=1.0):
    time.sleep(pause)
    started = time.perf_counter()
    file.write_text(file.read_text() + "\n")
    answered(file)
    return time.perf_counter() - started


def idle_share(pid):
    def used():
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS


def resident_mebibytes(pid):
    """Of the process and all below it."""
    own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    children = (child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split())
    return own + sum(map(resident_mebibytes, children))


def watch(stacklint, repeats):
    """Rows of a label and either seconds or a remark."""
    for label, files in (("`check --watch`", FILES), ("`check --watch` among 5,000 files", FILES | CROWD)):
        folder = project(f"watched_{len(files)}", files)
        command = [stacklint, "check", "--watch"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:

            def answered(_file=None):
                next(line for line in process.stderr if b"Watching" in line)

            answered()
            seconds = [timed_save(folder / name, answered) for name in FILES for _ in range(repeats)]
            yield f"{label}, after a save", statistics.median(seconds)
            yield f"{label}, idle", f"{idle_share(process.pid):.1%} of a core"
            process.terminate()


def server(stacklint, repeats):
    folder = project("edited", FILES)
    command = [stacklint, "server", "--trust", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(method, params, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
            process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            process.stdin.flush()

        def await_diagnostics(file):
            while True:
                headers = dict(line.split(b": ") for line in iter(process.stdout.readline, b"\r\n"))
                message = json.loads(process.stdout.read(int(headers[b"Content-Length"])))
                if message.get("params", {}).get("uri") == file.as_uri():
                    assert not message["params"]["diagnostics"], message
                    return

        def answered(file):
            send("textDocument/didSave", {"textDocument": {"uri": file.as_uri()}})
            await_diagnostics(file)

        agent = folder / "agent.py"
        send("initialize", {"capabilities": {}, "rootUri": folder.as_uri()}, id=1)
        item = {"uri": agent.as_uri(), "languageId": "python", "version": 1, "text": AGENT}
        send("textDocument/didOpen", {"textDocument": item})
        await_diagnostics(agent)
        seconds = [timed_save(folder / name, answered) for name in FILES for _ in range(repeats)]
        yield "`server`, after a save", statistics.median(seconds)
        before = resident_mebibytes(process.pid)
        for _ in range(SAVES):
            timed_save(agent, answered, pause=0)
        time.sleep(1)
        yield f"`server`, over {SAVES} more saves", f"from {before:.0f} to {resident_mebibytes(process.pid):.0f} MiB"
        process.terminate()
