"""Training the classical method from labelled images; `recipe` gives the steps in order."""
