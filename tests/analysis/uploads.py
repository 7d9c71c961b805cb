"""Tables of reads, and uploading one through the page."""

from django.core.files.uploadedfile import SimpleUploadedFile

from readerstudy.jobs.models import Job
from readerstudy.stats import RoeMetz
from readerstudy.tables import write_csv
from tests import cast

PAGE = "/statistics/analyse/"


def simulated_csv(**model):
    auc = {"aided": 0.86, "unaided": 0.8, "standalone": 0.85}
    reads = RoeMetz(auc=auc, readers=4, diseased=30, healthy=40, **model).simulate(seed=1).reads
    rows = [
        (one.reader, one.modality, case, int(truth), round(score, 3), n % 3 + 1, f"g{n % 2}", 9 + n)
        for one, scores in zip(reads.series, reads.ratings["score"].tolist(), strict=True)
        for n, (case, truth, score) in enumerate(
            zip(reads.case_names, reads.cases.truth, scores, strict=True)
        )
        if score == score
    ]
    heads = ("reader", "modality", "case", "truth", "score", "weight", "density", "seconds")
    heads, rows = (*heads, "recall"), [(*row, int(row[4] > 0.8)) for row in rows]
    return write_csv(heads, rows).encode()


def waited(client, response):
    """The page that follows once the worker has done the job."""
    assert response.status_code == 302, response.context["form"].errors
    cast.finish(Job.objects.latest("pk"))
    return client.get(response.url, follow=True)


def uploaded(client, data, name="reads.csv", **options):
    return waited(client, client.post(PAGE, {"file": SimpleUploadedFile(name, data), **options}))
