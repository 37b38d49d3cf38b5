"""Whole slides. A grid of squares lies over a scan, and a region is one square with a margin around it."""
