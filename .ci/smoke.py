"""Runs the installed command outside the checkout. Usage: smoke.py CHECKOUT PYTHON_WITH_LANGCHAIN_ALONE"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PLAIN_AGENT = """\
from langchain.agents import create_agent

agent = create_agent("anthropic:claude-haiku-4-5", system_prompt="Always call the `find_order` tool.")
"""


def stacklint(*arguments, exits=0):
    result = subprocess.run([Path(sys.executable).with_name("stacklint"), *arguments], capture_output=True, text=True)
    assert result.returncode == exits, f"{arguments}: exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    print("ok: stacklint", *arguments)
    return result.stdout


def main(checkout, langchain_only):
    installed = {rule["name"] for rule in json.loads(stacklint("rules", "--format", "json"))["rules"]}
    documented = {page.stem for page in (checkout / "docs/rules").glob("*.md")} - {"README"}
    assert installed == documented, f"the wheel and the docs differ in {installed ^ documented}"

    shutil.copytree(checkout / "examples", "examples")
    assert "subclass-appended" in stacklint("check", "examples/pitfalls.py", exits=1)
    Path("examples/stacklint").mkdir()  # As in a clone. It must not hide the installed package.
    Path("examples/stacklint/__init__.py").touch()
    stacklint("check", "examples/support_desk.py")
    assert "matched" in stacklint("profile-key", "anthropic:claude-sonnet-4-6")

    Path("plain.py").write_text(PLAIN_AGENT)
    plain = ("plain.py", "--python", langchain_only)
    assert "prompt-unknown-tool" in stacklint("check", *plain, exits=1)
    assert "find_order" in stacklint("show", *plain)
    for command in (["tokens"], ["lock"], ["diff"], ["report", "-o", "report.html"]):
        stacklint(*command, *plain)
    stacklint("profile-key", "openai:gpt-4.1", "--python", langchain_only, exits=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(Path(sys.argv[1]), sys.argv[2])
