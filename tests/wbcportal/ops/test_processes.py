import signal
from contextlib import suppress

import pytest

from wbcportal.ops.processes import Supervisor


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_that_a_library_swallows_still_stops_the_portal(number, monkeypatch):
    handlers, supervisor = {}, Supervisor()
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    supervisor.heed_signals()
    supervisor.tend()
    with suppress(KeyboardInterrupt):
        handlers[number](number, None)
    with pytest.raises(KeyboardInterrupt):
        supervisor.tend()
