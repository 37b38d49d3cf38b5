"""Statistics and exports over signed reports."""
