import pytest

from stacklint import StacklintError
from stacklint.settings import load_project

SETTINGS = (
    '# réglages\n[tool.stacklint]\nignore = ["safety"]\nmax-tokens = 9000\n\n[tool.stacklint.env]\nCITY = "Zürich"\n'
)


def load(folder, content):
    (folder / "pyproject.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_project(folder).settings


@pytest.mark.parametrize("saved", [SETTINGS.encode("utf-8-sig"), SETTINGS.replace("\n", "\r\n"), SETTINGS.rstrip()])
def test_a_file_as_editors_save_it_gives_the_same_settings(tmp_path, saved):
    expected = load(tmp_path, SETTINGS)
    assert expected.env == {"CITY": "Zürich"}
    assert load(tmp_path, saved) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    with pytest.raises(StacklintError, match="not saved as UTF-8"):
        load(tmp_path, SETTINGS.encode(encoding))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('fail_on = "error"', "no setting `fail_on` in [tool.stacklint]; did you mean `fail-on`?"),
        ("zzz = 1", "the keys are approve, require, deny, env, paths"),
        ('fail-on = "fatal"', "'fatal' - at `tool.stacklint.fail-on`; use `error`, `warning` or `info`"),
        ('allow = ["net"]', "use `network`, `subprocess` or `write`"),
        ('select = "stack"', "Expected `array`, got `str` - at `tool.stacklint.select`"),
        ("max-tokens = 0", "tool.stacklint.max-tokens"),
        ("timeout = inf", "tool.stacklint.timeout"),
        ('target = ["agent.py"]', "did you mean `targets = [...]`?"),
        ('[tool.stacklint.target."agent.py"]\nsetpu = "x"', "did you mean `setup`?"),
        ('[tool.stacklint.target."agent.py"]\nignore = []', "move it to [tool.stacklint]"),
        ('[tool.stacklint.target."agnet.py"]', '[tool.stacklint.target."agnet.py"] names no file'),
        ('[tool.stacklint.target."src/gone.py:graph"]', "names no file"),
        ("[tool.stacklint.target.agent.py]", 'needs quotes: [tool.stacklint.target."agent.py"]'),
        ("select = [", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, table, message):
    (tmp_path / "agent.py").touch()
    with pytest.raises(StacklintError) as raised:
        load(tmp_path, f"[tool.stacklint]\n{table}\n")
    assert "pyproject.toml: " in str(raised.value)
    assert message in str(raised.value)


def test_a_target_table_may_name_a_file_a_factory_or_a_module(tmp_path):
    (tmp_path / "agent.py").touch()
    keys = ["agent.py", "agent.py:build", "installed.package:graph"]
    assert list(load(tmp_path, "".join(f'[tool.stacklint.target."{key}"]\n' for key in keys)).target) == keys


@pytest.mark.parametrize("nearer", ["[tool.ruff]\n", "tool = 1\n"])
def test_the_nearest_file_that_has_the_table_wins(tmp_path, nearer):
    load(tmp_path, SETTINGS)
    (tmp_path / "app").mkdir()
    assert load(tmp_path / "app", nearer).max_tokens == 9000


@pytest.mark.parametrize("text", [f"a = {'[' * 5000}{']' * 5000}", f"[tool.stacklint.context{'.a' * 500}]"], ids=len)
def test_deeply_nested_settings_are_refused(project, text):
    project.write("pyproject.toml", text)
    result = project.run("check")
    assert result.exit_code == 2
    assert "nested too deeply" in result.stderr
