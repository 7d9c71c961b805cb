"""Our numbers beside those of a reference file."""

import pytest

#: Restatements of an estimate and its standard error, which we do not print.
RESTATED = {"var", "t", "z", "z_noninferiority", "ci_normal", "p_normal"}


def close(value, rel=1e-9):
    return value if isinstance(value, str) else pytest.approx(value, rel=rel, abs=1e-13)


def assert_same(ours, theirs, where, keys=("a", "b", "estimate", "se", "df", "ci", "p")):
    assert_every_figure(ours, {key: theirs[key] for key in theirs.keys() & keys}, 1e-9, (where,))


def assert_every_figure(ours, theirs, rel, where):
    if isinstance(theirs, dict):
        for key, value in theirs.items():
            if key in ours or key not in RESTATED:
                assert key in ours, (*where, key)
                assert_every_figure(ours[key], value, rel, (*where, key))
    elif theirs in (None, "NaN", [None, None]) or (
        where[-1] in ("df", "df2") and float(theirs) > 1e10
    ):
        assert ours is None, where
    elif isinstance(theirs, list):
        for place, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_every_figure(*pair, rel, (*where, place))
    else:
        assert ours == close(theirs, rel), where
