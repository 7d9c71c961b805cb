from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_workers")]

    operations = [
        migrations.AddField(model_name="job", name="outage", field=models.TextField(default="")),
    ]
