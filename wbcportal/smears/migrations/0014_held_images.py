from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("smears", "0013_may_show_blast")]
    operations = [migrations.AddField("image", "held", models.BooleanField(default=False))]
