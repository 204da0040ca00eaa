- id: stacklint
  name: stacklint
  description: Lint the agents that deepagents and LangChain's create_agent build.
  entry: stacklint check --cache
  language: python
  # An edit to a prompt, a tool or a skill can break an agent in another file, so all the targets are checked.
  pass_filenames: false
  files: (\.(py|ipynb|md)|(^|/)(pyproject\.toml|langgraph\.json))$
  minimum_pre_commit_version: "2.9.2"
