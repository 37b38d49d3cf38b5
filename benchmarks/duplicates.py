"""`python -m benchmarks.duplicates`: the warning of likely duplicates among 100,000 patients, on a throwaway SQLite."""

import os
import random
import tempfile
import time
from datetime import date, timedelta
from statistics import median

import django

from benchmarks.clock import timed

SYLLABLES = [first + second for first in "bdfghjklmnprstvz" for second in ("a", "e", "i", "o", "u", "an", "er")]
draw = random.Random(0)


def someone(number: int):
    """One in fifty has the date that stands for an unknown one."""
    from wbcportal.smears.models import Patient

    family, given = ("".join(draw.choices(SYLLABLES, k=length)) for length in (3, 2))
    born = date(1930, 1, 1) + timedelta(days=draw.randrange(33_000) if number % 50 else 0)
    keys = dict.fromkeys(["mrn", "mrn_key", "mrn_bare"], str(number))
    return Patient(family_name=family, given_name=given, birth_date=born, **keys)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WBC_DATA_DIR=folder, DATABASE_URL="", DJANGO_SETTINGS_MODULE="wbcportal.settings")
        django.setup()
        from wbcportal.ops.installation import migrate
        from wbcportal.smears.duplicates import likely_duplicates
        from wbcportal.smears.models import Patient

        migrate()
        Patient.objects.bulk_create(map(someone, range(100_000)), 2000)
        new = [someone(number) for number in range(100_000, 110_000)]
        each = [1000 * timed(lambda person=person: likely_duplicates([person])) for person in new[:100]]
        print(f"One patient: {median(each):.1f} ms, at worst {max(each):.0f} ms")
        start = time.process_time()
        print(
            f"10,000 at once: {timed(lambda: likely_duplicates(new)):.1f} s, {time.process_time() - start:.1f} s of CPU"
        )
