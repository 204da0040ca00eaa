import pytest

from stacklint.compare import survey
from stacklint.targets import inspection


@pytest.fixture
def project(project, monkeypatch):
    """`lock` and `diff` use the warm workers too."""
    monkeypatch.setattr(survey, "Workers", inspection.Workers)
    return project
