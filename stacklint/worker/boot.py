"""Started as a script by the user's interpreter, in which stacklint need not be installed.

Only the `stacklint` package is mounted. Putting its parent folder on the path would let our dependencies
shadow the project's.
"""

import gc
import importlib.util
import os
import sys


def main() -> None:
    if sys.version_info[:2] < (3, 11):  # noqa: UP036
        print("it is Python " + sys.version.split()[0] + ", and stacklint needs 3.11 or later")
        sys.exit(1)
    # Collecting while the libraries are imported would take a quarter of the run, and free almost nothing.
    gc.set_threshold(5_000_000, 50, 100)
    here = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if entry != here]
    spec = importlib.util.spec_from_file_location("stacklint", f"{os.path.dirname(here)}/__init__.py")  # noqa: PTH120
    assert spec and spec.loader
    package = sys.modules["stacklint"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    importlib.import_module("stacklint.bytecode").install()
    importlib.import_module("stacklint.worker.process.supervisor").main(*sys.argv[1:])


if __name__ == "__main__":
    # CPython maps and unmaps memory whenever calls cross the end of a 16 KiB block of frames. A frame that asks for
    # just over half a block of 1 MiB leaves the rest to all those below it.
    main.__code__ = main.__code__.replace(co_stacksize=2**16)
    main()
