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
