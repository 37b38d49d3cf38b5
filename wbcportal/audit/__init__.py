"""Who did what, and when. Events name people and records as text, so they outlive both."""
