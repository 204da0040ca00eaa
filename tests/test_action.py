"""The GitHub Action: its own steps, with the real git and gh, and a loopback server in the place of GitHub."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from support.cases import REPOSITORY
from support.repositories import commit, git
from support.workflow import APPENDED

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
BOT, TOKEN = "github-actions[bot]", "token-of-the-test"
AGENT = (
    'from langchain.agents import create_agent\ndef pay():\n    "Pay."\nagent = create_agent("openai:gpt-4.1", [])\n'
)

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
needs_gh = pytest.mark.skipif(not shutil.which("gh"), reason="gh is not on PATH")


class GitHub(BaseHTTPRequestHandler):
    """The comments of one pull request, two on a page."""

    def do_GET(self):
        page = int(parse_qs(urlsplit(self.path).query).get("page", ["1"])[0])
        more = f'<{self.server.url}/repos/a/b/issues/7/comments?page={page + 1}>; rel="next"'
        comments = self.server.comments
        self.answer(200, comments[2 * page - 2 : 2 * page], more if comments[2 * page :] else None)

    def do_POST(self):
        sent, comments = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.comments
        if self.path == "/graphql":
            return self.answer(200, {"data": {"viewer": {"login": BOT}}})
        if not self.server.may_write or TOKEN not in self.headers.get("Authorization", ""):
            return self.answer(403, {"message": "Resource not accessible by integration"})
        if (self.command, self.path) == ("POST", "/repos/a/b/issues/7/comments"):
            comments.append({"id": len(comments), "user": {"login": BOT}, **sent})
        else:
            comments[int(self.path.removeprefix("/repos/a/b/issues/comments/"))].update(sent)
        return self.answer(200, {})

    do_PATCH = do_POST

    def answer(self, status, content, link=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **({"Link": link} if link else {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.url, server.comments, server.may_write = f"http://127.0.0.1:{server.server_port}", [], True
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


class Job:
    """Runs the steps as a runner does, in the working folder. stacklint is installed already."""

    def __init__(self, temp, url):
        self.temp, self.path, self.log = temp, Path(sys.executable).parent, ""
        self.context = {"github.token": TOKEN, "runner.temp": str(temp)}
        self.variables = {
            **dict.fromkeys(("GITHUB_SERVER_URL", "GITHUB_API_URL"), url),
            **dict.fromkeys(("RUNNER_TEMP", "GH_CONFIG_DIR"), str(temp)),
            "GITHUB_GRAPHQL_URL": f"{url}/graphql",
            "GITHUB_REPOSITORY": "a/b",
            "GITHUB_ACTION_PATH": str(REPOSITORY),
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "NO_PROXY": "127.0.0.1",
        }
        python = temp / "stacklint/bin/python"
        python.parent.mkdir(parents=True)
        python.write_text(f'#!/bin/sh\nenv >> "{temp}/environments"\nexec "{sys.executable}" "$@"\n')
        python.chmod(0o755)

    def run(self, *names, **inputs):
        """The exit code of the first step that fails. With `names`, only the steps that start with those words."""
        defaults = {name: self.expanded(spec["default"]) for name, spec in ACTION["inputs"].items()}
        self.context |= {f"inputs.{name}": value for name, value in (defaults | inputs).items()}
        for step in ACTION["runs"]["steps"][1:]:
            if step["name"].startswith(names or "") and self.value(step.get("if", "'always'")):
                (self.temp / "output").write_text("")
                own = {name: self.expanded(value) for name, value in step["env"].items()}
                done = subprocess.run(
                    ["bash", "-eo", "pipefail", "-c", step["run"]],
                    cwd=self.expanded(step.get("working-directory", ".")),
                    env=os.environ | self.variables | own | {"PATH": f"{self.path}{os.pathsep}{os.environ['PATH']}"},
                    capture_output=True,
                    text=True,
                )
                self.log += done.stdout + done.stderr
                outputs = (line.split("=", 1) for line in (self.temp / "output").read_text().splitlines())
                self.context |= {f"steps.{step['id']}.outputs.{name}": value for name, value in outputs}
                if done.returncode:
                    return done.returncode
        return 0

    def value(self, expression):
        python = re.sub(r"\w+\.[\w.-]+", lambda name: repr(self.context.get(name[0], "")), expression)
        return eval(python.replace("&&", "and").replace("||", "or"))

    def expanded(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: self.value(found[1].strip()), text)


@pytest.fixture
def job(project, github, tmp_path_factory):
    return Job(tmp_path_factory.mktemp("runner"), github.url)


@pytest.fixture
def pull_request(project, job, monkeypatch, tmp_path_factory):
    """A clone of depth 1 of a branch that adds a tool, merged into a base that has moved on. Gives the base."""
    project.write("agent.py", AGENT)
    git("init", "--initial-branch=main")
    branched = commit()
    git("switch", "--create", "topic")
    project.write("agent.py", AGENT.replace("[]", "[pay]"))
    head = [commit() for _ in range(3)][-1]
    git("switch", "main")
    base = commit()
    git("switch", "--create", "merged")
    git("merge", "--no-ff", "--no-edit", "topic")
    monkeypatch.chdir(tmp_path_factory.mktemp("workspace"))
    git("clone", "--depth=1", project.folder.as_uri(), ".")
    event = {"number": "7", "base.sha": branched, "head.sha": head}
    job.context |= {f"github.event.pull_request.{name}": value for name, value in event.items()}
    return base


@needs_gh
@pytest.mark.long
def test_a_pull_request_gets_its_summary_and_comment_and_passes(job, github, pull_request):
    assert job.run(args="--fail-on error --timeout 99") == 0, job.log

    (comment,) = github.comments
    assert "- **Wider powers:** 1\n" in comment["body"]
    assert comment["body"].partition("\n")[2] in (job.temp / "summary").read_text()
    assert job.context["steps.base.outputs.ref"] == pull_request
    assert TOKEN not in (job.temp / "environments").read_text()
    assert job.run("Fail", **{"fail-on-diff": "wider"}) == 1


@pytest.mark.parametrize("branch", ["main", "origin/main"])
def test_a_branch_is_fetched_as_deep_as_its_merge_base(job, project, pull_request, branch):
    git("fetch", "--depth=1", "origin", "topic")
    git("switch", "--detach", "FETCH_HEAD")

    job.run("Fetch", base=branch)

    found = git("merge-base", job.context["steps.base.outputs.ref"], "HEAD")
    assert found == job.context["github.event.pull_request.base.sha"]


@pytest.mark.long
def test_a_missing_base_fails_the_job_only_if_asked(job, pull_request):
    git("remote", "remove", "origin")

    assert job.run("Fetch", "Compare", "Fail") == 0
    assert "could not be compared" in (job.temp / "summary").read_text()
    assert job.run("Fail", **{"fail-on-diff": "change"}) == 1


@needs_gh
def test_only_its_own_comment_is_edited_and_a_refusal_is_no_failure(job, github):
    def comment(text, **inputs):
        (job.temp / "stacklint-diff.md").write_text(text)
        assert job.run("Comment", **inputs) == 0
        return [each["body"].split("\n")[-1] for each in github.comments]

    job.context |= {"github.event.pull_request.number": "7", "steps.diff.outputs.result": "same"}
    assert comment("first") == ["first"]
    own = github.comments.pop()
    others = [("mallory", own["body"]), (BOT, f"> {own['body']}"), (BOT, "coverage"), (BOT, own["body"])]
    github.comments += [{"id": n, "user": {"login": who}, "body": body} for n, (who, body) in enumerate(others)]

    assert comment("@second") == ["first", "first", "coverage", "@second"]
    assert comment("other", targets="other.py")[3:] == ["@second", "other"]
    github.may_write = False
    assert comment("third")[3:] == ["@second", "other"]
    assert "::notice title=stacklint::No comment was written" in job.log


def test_only_the_step_that_comments_gets_the_token():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "token" in str(step)] == ["Comment on the pull request"]


def test_it_fails_if_only_stacklints_own_environment_has_the_libraries(project, job):
    project.write("agent.py", APPENDED)
    venv.create(project.folder / ".job", symlinks=True)
    job.path = project.folder / ".job/bin"

    assert job.run() == 2
    assert "deepagents" in job.log
    assert ".job/bin/python" in job.log


@pytest.mark.long
def test_its_inputs_are_passed_as_text(project, job):
    project.write("my app/$(touch ran).py", APPENDED)
    inputs = {"targets": "my app/$(touch ran).py\n", "args": "--select stack\n--fail-on warning", "output": "a b.txt"}

    assert job.run(**inputs) == 1, job.log
    assert "my app/$(touch ran).py,line=5" in (project.folder / "a b.txt").read_text()
    assert not (project.folder / "ran").exists()
