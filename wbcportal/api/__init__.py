"""The API under /api/v1/. Views only parse, call an action and serialise."""
