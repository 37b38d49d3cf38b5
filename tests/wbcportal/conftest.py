import pytest

from tests.support.people import Person


@pytest.fixture
def staff(db):
    return Person("sam", "staff")


@pytest.fixture
def pathologist(db):
    return Person("pat", "pathologist")


@pytest.fixture
def admin(db):
    return Person("ada", "admin")


@pytest.fixture
def no_pause(monkeypatch):
    """The analysis does not wait for files that may still come."""
    monkeypatch.setattr("wbcportal.smears.analysing.PAUSE_DECLARED", 0)
    monkeypatch.setattr("wbcportal.smears.analysing.PAUSE_UNDECLARED", 0)


@pytest.fixture
def own_stores(settings, tmp_path):
    """For `verify`, which would find other tests' checkpoints."""
    settings.MEDIA_ROOT, settings.AUDIT_KEY_FILE = tmp_path / "files", tmp_path / "audit.key"
