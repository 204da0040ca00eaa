AGENT = (
    'from deepagents import create_deep_agent\n\nagent = create_deep_agent("openai:gpt-4.1", skills=["./skills/"])\n'
)


def test_skills_are_looked_for_above_the_project_but_not_above_its_repository(project):
    project.write("skills/report/SKILL.md", "---\nname: report\ndescription: Write the report.\n---\nBest first.\n")
    for folder in ("backend", "vendored"):
        project.write(f"{folder}/pyproject.toml", '[project]\nname = "backend"\n')
        project.write(f"{folder}/agent.py", AGENT)
    project.write("vendored/.git/HEAD", "")

    report = project.json("check", "--select", "skills-not-found", "backend/agent.py", "vendored/agent.py")

    assert [finding["path"] for finding in report["findings"]] == ["backend/agent.py"]


def test_skills_in_an_applications_own_folder_may_be_put_there_by_its_setup(project):
    backend = f'FilesystemBackend(root_dir="{project.folder}/.reporter", virtual_mode=True)'
    source = f"from deepagents.backends import FilesystemBackend\n{AGENT}".replace(
        "skills=", f"backend={backend}, skills="
    )
    project.write("code/agent.py", source)

    report = project.json("check", "--select", "skills-not-found", "code/agent.py")

    assert (report["findings"], report["targets"][0]["skipped_rules"]) == ([], ["skills-not-found"])
