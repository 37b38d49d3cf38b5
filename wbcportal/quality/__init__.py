"""The laboratory's own proof that the engine works."""
