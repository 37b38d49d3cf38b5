"""The laboratory's own proof that the engine works, and the site models that fit it to its stain."""
