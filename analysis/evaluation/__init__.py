"""Scoring a method against labelled images. Only `running` touches a model; the rest is records in, numbers out."""
