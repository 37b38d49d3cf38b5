"""Smears drawn by code, with known cells, for the demo and the tests. No pixel comes from a real image."""

from analysis.synthetic.smears import Drawing, draw_smear, draw_unusable

__all__ = ["Drawing", "draw_smear", "draw_unusable"]
