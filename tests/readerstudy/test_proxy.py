import io

import pytest
from django.http import FileResponse

from readerstudy.proxy import ProxyMiddleware


@pytest.mark.parametrize(
    ("header", "sent", "taken"),
    [
        ("", "192.0.2.1", "127.0.0.1"),
        ("X-Forwarded-For", "192.0.2.1", "192.0.2.1"),
        ("X-Forwarded-For", "192.0.2.9, 2001:DB8::1", "2001:db8::1"),
        ("X-Forwarded-For", "192.0.2.9, <b>", ""),
        ("X-Real-IP", "192.0.2.9", ""),
    ],
)
def test_only_the_last_address_of_the_named_header_is_believed(rf, settings, header, sent, taken):
    settings.ADDRESS_HEADER = header
    request = rf.get("/", headers={"X-Forwarded-For": sent})
    assert ProxyMiddleware(lambda request: request.META["REMOTE_ADDR"])(request) == taken


@pytest.mark.parametrize(
    ("prefix", "name", "redirect"),
    [
        ("/stored/", "files/a b?.zip", "/stored/a%20b%3F.zip"),
        ("", "files/a.zip", None),
        ("/stored/", "a.zip", None),
        ("/stored/", None, None),
    ],
)
def test_only_stored_files_are_left_to_the_proxy(rf, settings, tmp_path, prefix, name, redirect):
    settings.HOME, settings.ACCEL_PREFIX = tmp_path, prefix
    (tmp_path / "files").mkdir()
    if name:
        (tmp_path / name).write_bytes(b"content")
    with (tmp_path / name).open("rb") if name else io.BytesIO(b"content") as file:
        response = ProxyMiddleware(lambda _: FileResponse(file))(rf.get("/"))
        assert response.get("X-Accel-Redirect") == redirect
        assert b"".join(response) == (b"" if redirect else b"content")
