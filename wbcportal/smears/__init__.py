"""The clinical records, from patient to report, with their upload and analysis."""
