from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("smears", "0011_slides"),
    ]

    operations = [
        migrations.AddField(
            model_name="upload",
            name="names",
            field=models.JSONField(default=list),
        ),
    ]
