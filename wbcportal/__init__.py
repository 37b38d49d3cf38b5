"""The portal: records, review, jobs and pages around the `analysis` package."""

__version__ = "0.1.0"
