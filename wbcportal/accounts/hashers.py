"""How passwords are stored. One is checked at every signature, so this is most of a signature's work."""

from django.contrib.auth.hashers import Argon2PasswordHasher


class Argon2(Argon2PasswordHasher):
    """Argon2id, above OWASP's floor of 19 MiB and two passes. Django's own takes 100 MiB and eight threads a check."""

    memory_cost = 32 * 1024
    time_cost = 2
    parallelism = 1
