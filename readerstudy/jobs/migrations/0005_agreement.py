from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_job_outage")]

    operations = [
        migrations.CreateModel(
            name="Agreement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("storage", models.TextField()),
            ],
        ),
    ]
