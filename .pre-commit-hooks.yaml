- id: stacklint
  name: stacklint
  description: Lint the agents that deepagents and LangChain's create_agent build.
  entry: stacklint check --cache
  language: python
  # An edit to a file of any kind, or its deletion, can break an agent. The cache knows which targets read it.
  pass_filenames: false
  always_run: true
  # Without this it runs at every installed stage, and `post-checkout` would run a branch's code on checkout.
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
