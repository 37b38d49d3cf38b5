"""Background work. The job table is the truth; a Celery message only wakes a worker."""
