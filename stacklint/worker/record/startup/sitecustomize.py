"""Every Python that a command under `--run` starts imports this, whatever its version, so the syntax is old.

Nothing more is loaded until an agent library is imported.
"""

# mypy: allow-untyped-defs, allow-untyped-calls
# ruff: noqa: PTH118, PTH120, PTH123, UP036

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100
_RECORDING = os.environ.get("STACKLINT_RECORDING", "")
_LIBRARIES = ("deepagents", "langchain", "langchain_core", "langgraph")


def _append(name, line):
    try:
        with open(os.path.join(_RECORDING, name), "a") as file:
            file.write(line + "\n")
    except (OSError, ValueError):  # The process has outlived stacklint.
        pass


def _swap_package(modules):
    """Put these in the place of the `stacklint` modules, and return those. The project may have its own copy."""
    taken = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "stacklint"}
    sys.modules.update(modules)
    return taken


class _Trigger:
    """An import finder that finds nothing."""

    is_spent = False
    recorder = None

    def find_spec(self, name, path=None, target=None):
        if name in _LIBRARIES and not self.is_spent:
            self.is_spent = True
            # A test suite may run stacklint itself, whose worker has a spy already.
            if "stacklint.worker.spy" not in sys.modules:
                self._start()

    def after_fork(self):
        if self.recorder:
            self.recorder.after_fork()

    def _start(self):
        theirs = _swap_package({})
        try:
            import importlib.util

            package = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(_HERE))), "__init__.py")
            spec = importlib.util.spec_from_file_location("stacklint", package)
            assert spec and spec.loader
            sys.modules["stacklint"] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules["stacklint"])
            recorder = importlib.import_module("stacklint.worker.record.recorder")
            self.recorder = recorder.start(_RECORDING, _swap_package)
        except Exception as error:
            _append("trouble", repr(error))
        finally:
            ours = _swap_package(theirs)
            if self.recorder:
                self.recorder.modules = ours


if _RECORDING:
    _append("started", sys.version.split()[0])
    if sys.version_info >= (3, 11):
        _trigger = _Trigger()
        sys.meta_path.insert(0, _trigger)
        if hasattr(os, "register_at_fork"):
            # Before any library's handler, which might open a connection in a fork that is not guarded yet.
            os.register_at_fork(after_in_child=_trigger.after_fork)
        if any(name in sys.modules for name in _LIBRARIES):
            _trigger.find_spec(_LIBRARIES[0])

# Step aside for the environment's own. If it has none, `site` expects the ImportError.
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]  # noqa: PTH100
_this = sys.modules.pop(__name__)
__import__(__name__)
