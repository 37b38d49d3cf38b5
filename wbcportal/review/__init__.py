"""What reviewers do to a smear."""
