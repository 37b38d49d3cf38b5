import gc
from pathlib import Path

import pytest
from hypothesis import settings

SYSTEM = Path(__file__).with_name("system")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """With every library loaded, looking for garbage would take a fifth of the tests' time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """The long system tests go first, so that short ones fill the end of a parallel run."""
    result = yield
    items.sort(key=lambda item: not item.path.is_relative_to(SYSTEM))
    return result
