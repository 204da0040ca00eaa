import pytest
import yaml

from stacklint.init.workflow import render_workflow

PROJECT = "[project]\ndependencies = []\n"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"uv.lock": "", "pyproject.toml": "[tool.uv.workspace]"}, "uv sync --frozen"),
        ({"uv.lock": "", "app/requirements.txt": ""}, "-r requirements.txt"),
        ({"app/poetry.lock": ""}, "poetry install"),
        ({"app/pyproject.toml": "[project]", "app/requirements.txt": ""}, "-r requirements.txt"),
        ({"app/pyproject.toml": PROJECT}, "-r pyproject.toml"),
        ({"app/pyproject.toml": f"{PROJECT}[build-system]"}, "pip install ."),
    ],
)
def test_the_workflow_installs_as_the_project_does(tmp_path, files, command):
    for name, text in ({".git/HEAD": "ref: refs/heads/master\n"} | files).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    workflow = yaml.safe_load(render_workflow(tmp_path / "app", "3.12.1"))

    assert workflow["jobs"]["agents"]["steps"][2]["run"].endswith(command)
    assert workflow[True]["push"]["branches"] == ["master"]  # YAML reads `on` as a boolean.
