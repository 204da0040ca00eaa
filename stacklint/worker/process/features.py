"""What stacklint reads from deepagents' private parts, and what it costs when a release lacks one."""

import sys
from collections.abc import Iterator

from stacklint.snapshot import Problem
from stacklint.worker import spy
from stacklint.worker.spy import profiles as spy_profiles
from stacklint.worker.spy.tree import as_list, is_a


def missing_features() -> Iterator[Problem]:
    """Only for the features that the target uses."""
    layers = [layer for build in spy.builds for layer in as_list(build.arguments.get("middleware"))]
    if spy_profiles.registrations and not hasattr(sys.modules.get(spy_profiles.HARNESS), "_harness_profile_for_model"):
        yield _missing("which profile a model resolves to")
    if any(is_a(layer, "SubAgentMiddleware") and not hasattr(layer, "_subagents") for layer in layers):
        yield _missing("the subagents")
    has_permissions = any(call.arguments.get("permissions") for call in spy.deep_calls)
    if has_permissions and any(
        is_a(layer, "FilesystemMiddleware") and not hasattr(layer, "_permissions") for layer in layers
    ):
        yield _missing("the file permissions")


def _missing(fact: str) -> Problem:
    return Problem(f"{fact} cannot be read from this release of deepagents", "stacklint is tested on 0.6.8 and later")
