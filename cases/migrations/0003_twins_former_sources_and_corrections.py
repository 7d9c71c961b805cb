import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import cases.models.library


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0002_results_and_scorers"),
    ]

    operations = [
        migrations.CreateModel(
            name="OutcomeCorrection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("format", models.PositiveSmallIntegerField(editable=False)),
                ("old", models.CharField(blank=True, max_length=10)),
                ("new", models.CharField(blank=True, max_length=10)),
                ("reason", models.TextField()),
                ("made_by", models.CharField(max_length=150)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("salt", models.CharField(default=cases.models.library.new_key, max_length=64)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="collection",
            name="former_sources",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="image",
            name="fingerprint",
            field=models.CharField(blank=True, default="", max_length=32),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(fields=["fingerprint"], name="image_fingerprint"),
        ),
        migrations.AddField(
            model_name="outcomecorrection",
            name="exam",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="corrections",
                to="cases.exam",
            ),
        ),
    ]
