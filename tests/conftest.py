import gc

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """With every library loaded, looking for garbage would take a fifth of the tests' time."""
    gc.freeze()
    gc.set_threshold(20_000)
