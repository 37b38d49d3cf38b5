"""Users, settings, statistics and the audit trail."""
