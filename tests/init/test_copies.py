"""What `check` says of the code that the driver has copied."""

FACTORY = """
    from deepagents import create_deep_agent

    def build(model, interrupt_on):
        return create_deep_agent(model, interrupt_on=interrupt_on)

    def handle(request):
        return build(request.model, {"write_fiel": True})
"""


def test_a_finding_names_the_original_and_a_change_of_it_is_noted(project):
    original = project.write("factory.py", FACTORY)
    project.run("init")

    before = project.run("check", "--no-rehearse")
    original.write_text(original.read_text().replace("write_fiel", "write_file"))
    after = project.run("check", "--no-rehearse")

    assert "this is a copy of factory.py:7" in before.stdout and "has changed" not in before.stderr
    assert "`handle` in factory.py has changed since it was copied" in after.stderr
