"""Fitting a site model to a laboratory's signed smears, and judging it. It needs embeddings, but no images."""
