"""Training the `neural` method. Only this package imports torch."""
