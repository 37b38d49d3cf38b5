"""Patients and orders come in, and then their images."""
