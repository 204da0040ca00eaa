name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - name: Keep the line ends of pinned files
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m pip install -e ".[test]"
      - name: The guard, with Seatbelt on macOS
        run: python -m pytest -q -n auto -m "not long or long" tests/worker/guard
      - name: Everything else
        if: ${{ !cancelled() }}
        run: python -m pytest -q -n auto -m "not long or long" --ignore tests/worker/guard
