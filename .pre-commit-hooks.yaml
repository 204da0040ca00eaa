- id: stacklint
  name: stacklint
  description: Lint the agents that deepagents and LangChain's create_agent build.
  entry: stacklint check --cache
  language: python
  # An edit to a file of any kind, or its deletion, can break an agent. The cache knows which targets read it.
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "2.9.2"
