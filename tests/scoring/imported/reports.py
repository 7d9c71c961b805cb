"""Made Mammography CAD SR files, laid out as TID 4000 is."""

from pydicom import FileMetaDataset, uid

from tests.dicoms import code, item, to_bytes

SIDES = {"L": ("80248007", "SCT"), "R": ("T-04020", "SRT")}
REQUIRED, OPTIONAL, HIDDEN = "111150", "111151", "111152"


def node(name, kind, *children, **attributes):
    made = item(ValueType=kind, ConceptNameCodeSequence=[code(name, "DCM")], **attributes)
    made.RelationshipType = "CONTAINS"
    if children:
        made.ContentSequence = list(children)
    return made


def coded(name, value, *children, scheme="DCM"):
    return node(name, "CODE", *children, ConceptCodeSequence=[code(value, scheme)])


def percent(name, value):
    measured = item(NumericValue=value, MeasurementUnitsCodeSequence=[code("%", "UCUM")])
    return node(name, "NUM", MeasuredValueSequence=[measured])


def reference(sop):
    kind = uid.DigitalMammographyXRayImageStorageForPresentation
    return item(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=sop)


def place(name, image, kind, data):
    """`image` is a position in the library, counted from 1, or else a UID."""
    if isinstance(image, int):
        link = item(ReferencedContentItemIdentifier=[1, 2, image])
    else:
        link = item(ValueType="IMAGE", ReferencedSOPSequence=[reference(image)])
    link.RelationshipType = "SELECTED FROM"
    return node(name, "SCOORD", link, GraphicType=kind, GraphicData=[float(n) for n in data])


def finding(
    image,
    *children,
    centre=(20, 30),
    outline=None,
    certainty=None,
    probability=None,
    intent=REQUIRED,
    what="129793001",
):
    parts = [coded("111056", intent), place("111010", image, "POINT", centre), *children]
    parts += [place("111041", image, *outline)] if outline else []
    parts += [percent("111012", certainty)] if certainty is not None else []
    parts += [percent("111047", probability)] if probability is not None else []
    return coded("111059", what, *parts)


def report(
    study,
    images,
    *findings,
    priors=(),
    summary=None,
    detections="111222",
    version="2.1",
    impression=None,
    syntax=uid.ExplicitVRLittleEndian,
    open_ended=False,
    **attributes,
):
    """`images` are pairs of UID and side, and `priors` too: those of the study 1.9.9."""
    entries = [
        item(
            ValueType="IMAGE",
            ReferencedSOPSequence=[reference(sop)],
            ContentSequence=[coded("111027", SIDES[side][0], scheme=SIDES[side][1])],
        )
        for sop, side in (*images, *priors)
    ]
    results = [node("111034", "CONTAINER", coded("111056", REQUIRED), one) for one in findings]
    results += [percent("111013", impression)] if impression is not None else []
    algorithm = (
        node("111001", "TEXT", TextValue="Finder"),
        node("111003", "TEXT", TextValue=version),
    )
    performed = coded("111022", "129793001", *algorithm, scheme="SCT")
    dataset = node(
        "111036",
        "CONTAINER",
        coded("121049", "en", scheme="RFC5646"),
        node("111028", "CONTAINER", *entries),
        coded("111017", summary or ("111242" if findings else "111241"), *results),
        coded("111064", detections, node("111063", "CONTAINER", performed)),
        coded("111065", "111225"),
        SOPClassUID=uid.MammographyCADSRStorage,
        SOPInstanceUID=f"{study}.88",
        StudyInstanceUID=study,
        Manufacturer="Acme",
        **{"CompletionFlag": "COMPLETE"} | attributes,
    )
    dataset.CurrentRequestedProcedureEvidenceSequence = [
        item(
            StudyInstanceUID=of,
            ReferencedSeriesSequence=[item(ReferencedSOPSequence=[reference(s) for s, _ in some])],
        )
        for of, some in ((study, images), ("1.9.9", priors))
        if some
    ]
    for element in dataset.iterall():
        if open_ended and element.VR == "SQ":
            element.is_undefined_length = True
            for one in element.value:
                one.is_undefined_length_sequence_item = True
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.TransferSyntaxUID = syntax
    return to_bytes(dataset)
