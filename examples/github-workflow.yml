# Copy this to .github/workflows/stacklint.yml, and replace OWNER/stacklint with the repository that you take
# stacklint from.
name: stacklint

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write # For the comment. Without it, the job's summary has the comparison.

jobs:
  agents:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 2 # A pull request and its base.
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      # stacklint builds the agents, so it needs the project's dependencies. It needs no API key.
      - run: python -m pip install .
      - uses: OWNER/stacklint@main
        with:
          args: --fail-on warning
