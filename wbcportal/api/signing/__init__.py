"""A result is phoned, signed and given out."""
