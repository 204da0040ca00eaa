"""The fixes that the hook rules carry."""

import pytest
from support.cases import copy_case


@pytest.mark.parametrize(
    ("case", "mended"),
    [
        ("jump-undeclared/bad_async_decorator.py", '@before_agent(can_jump_to=["end"])\n'),
        ("jump-undeclared/bad_class_hook.py", '    @hook_config(can_jump_to=["end"])\n    def before_model'),
        ("jump-undeclared/bad_other_target_declared.py", '@hook_config(can_jump_to=["model", "end"])'),
        (
            "jump-undeclared/bad_subclass_loses_declaration.py",
            '@hook_config(can_jump_to=["end"])\n    def before_model',
        ),
        ("override-discarded/bad_bare_statement.py", "        request = request.override("),
    ],
)
@pytest.mark.long
def test_the_fix_removes_the_finding(project, case, mended):
    file, _ = copy_case(case, project.folder)

    project.run("check", case, "--fix")

    assert mended in file.read_text()
    report = project.json("check", case)
    assert report["targets"][0]["status"] != "failed"
    assert case.partition("/")[0] not in [finding["rule"] for finding in report["findings"]]


def test_a_copy_in_a_variable_has_no_fix(project):
    file, _ = copy_case("override-discarded/bad_original_forwarded.py", project.folder)
    before = file.read_text()

    project.run("check", file, "--fix")

    assert file.read_text() == before
