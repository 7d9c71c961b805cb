"""Changes to an archive that alter no value that is compared."""

from benchmarks.fuzz import mutations
from tests.analysis.forging import verify
from tests.analysis.studies import exported, zipped


def test_no_change_to_the_manifest_the_trail_or_the_packing_passes(locked, tmp_path):
    files, path = exported(locked), tmp_path / "study.zip"
    for name, old, new, words in (
        ("manifest.json", b"{", b'{"approved": true,', "altered: 'approved' is no part of it"),
        ("manifest.json", b'"interim": false', b'"interim": 0', "gives interim as 0, but"),
        ("trail.jsonl", b"{", b'{"action":"x",', "line 1 was altered: it is not spelled as it was"),
    ):
        passed, said = verify(zipped(files | {name: files[name].replace(old, new, 1)}, path))
        assert (passed, words in said) == (False, True), said
    path.write_bytes(mutations.zipped(files | {"notes/": b"A folder has no content"}))
    assert "notes/ was added" in verify(path)[1]
    whole = mutations.zipped(files)
    path.write_bytes(whole[:-6] + (2**30).to_bytes(4, "little") + whole[-2:])
    assert "is no zip file, is damaged or has a password" in verify(path)[1]
