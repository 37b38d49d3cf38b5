"""What an inspector asks for: the audit trail in plain words, and proof that nothing was altered."""
