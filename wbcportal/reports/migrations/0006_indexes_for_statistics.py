from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0005_held"),
        ("smears", "0013_may_show_blast"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["day", "smear", "quality_control", "method", "agreement"], name="cases_by_day"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=[
                    "conclusion",
                    "flag",
                    "verdict",
                    "apl_verdict",
                    "machine_flag",
                    "machine_apl",
                    "quality_control",
                ],
                name="cases_by_outcome",
            ),
        ),
    ]
