import pytest

from stacklint.cli import diff
from stacklint.compare import survey
from stacklint.targets import inspection


@pytest.fixture
def project(project, monkeypatch):
    """`lock` and `diff` use the warm workers too."""
    for module in (survey, diff):
        monkeypatch.setattr(module, "Workers", inspection.Workers)
    return project
