"""Backups of the whole portal, and restoring one on either database."""
