from base64 import b64decode
from datetime import date
from xml.etree import ElementTree

import pytest

from wbcportal.cohorts import charts


def read(drawing, colour):
    """Its lines of one colour, as x1, y1, x2, y2; and where each of its words stands."""
    svg = ElementTree.fromstring(b64decode(drawing.address.partition(",")[2]))
    paths = [path.get("d") for path in svg.findall(f"{{*}}path[@stroke='{colour}']")]
    lines = [[float(number) for number in path[1:].replace("L", " ").split()] for path in paths]
    return lines, {text.text: (float(text.get("x")), float(text.get("y"))) for text in svg.findall("{*}text")}


def test_a_bar_stands_at_its_day_and_reaches_its_number_and_an_idle_day_leaves_a_gap():
    days = [{"day": date(2025, 3, 1), "smears": 20}, {"day": date(2025, 3, 3), "smears": 5}]
    bars, words = read(charts.workload([{"workload": days}]), charts.COLOURS[0])
    expected = [(words[f"0{day} Mar"][0], words[smears][1]) for day, smears in enumerate(["20", "0", "5"], 1)]
    assert [bar[2:] for bar in bars] == [pytest.approx(top, abs=0.1) for top in expected]


def test_a_box_and_its_whiskers_end_at_their_percentiles_and_an_empty_cohort_has_none():
    full = {"name": "STAT", "smears": 9, "low": 10, "lower": 20, "median": 25, "upper": 30, "high": 50}
    empty = dict.fromkeys(full) | {"name": "STAT", "smears": 0}
    drawing = charts.spreads([{"times": [empty]}, {"times": [full]}], "times", "Minutes")
    lines, words = read(drawing, charts.COLOURS[1])
    ends = [words[tick][0] for tick in ("10", "50", "20", "30")]
    assert [x for line in lines for x in line[::2]] == pytest.approx(ends, abs=0.1)
    assert read(drawing, charts.COLOURS[0])[0] == []
