from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AuditConfig(AppConfig):
    name = "wbcportal.audit"

    def ready(self) -> None:
        from wbcportal.audit import triggers

        post_migrate.connect(triggers.install, sender=self)
