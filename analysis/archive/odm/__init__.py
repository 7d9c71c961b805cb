"""A study as a transactional CDISC ODM 1.3.2 file. The same study gives the same bytes."""

from collections.abc import Iterator

from analysis.archive.odm import metadata
from analysis.archive.odm.administration import Directory
from analysis.archive.odm.markup import element, start
from analysis.archive.odm.transactions import Transactions
from analysis.sealed import SealedStudy

ODM = "study.odm.xml"


def odm_file(study: SealedStudy) -> Iterator[bytes]:
    directory = Directory(study)
    # These come first, since the metadata give each text item's greatest length.
    transactions = Transactions(study, directory)
    # The trail stands in for the clock, so that the file can be derived again.
    time = max(event["time"] for event in study.events)
    caveats = {
        "Synthetic study: its cases are simulated.": study.protocol["synthetic"],
        "Interim: the study was not locked.": study.interim,
        f"The audit trail has {len(study.events)} events and ends at {study.head}.": True,
    }
    front = (
        '<?xml version="1.0" encoding="UTF-8"?>\n',
        start(
            "ODM",
            xmlns="http://www.cdisc.org/ns/odm/v1.3",
            ODMVersion="1.3.2",
            FileType="Transactional",
            Granularity="All",
            FileOID=f"{directory.study_oid}.{study.head}",
            Description=" ".join(text for text, holds in caveats.items() if holds),
            CreationDateTime=time,
            AsOfDateTime=time,
            SourceSystem="readerstudy",
            SourceSystemVersion=study.events[-1]["software"],
        ),
        element("Study", *metadata.describe(study, transactions.longest), OID=directory.study_oid),
        directory.admin_data(),
    )
    yield "".join(front).encode()
    yield from transactions.reference.pieces()
    yield from transactions.clinical.pieces()
    yield b"</ODM>\n"
