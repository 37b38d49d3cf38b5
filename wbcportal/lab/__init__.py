"""The laboratory's own settings."""
