"""Training models from labelled images."""
