from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "wbcportal.accounts"

    def ready(self) -> None:
        from wbcportal.accounts import sign_ins  # noqa: F401 (connects its receivers)
