"""What a proxy in front of the site does for it, where the settings say that there is one."""

from pathlib import Path
from urllib.parse import quote

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from readerstudy.address import as_ip


class ProxyMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        """Take the client's address from the proxy."""
        if settings.ADDRESS_HEADER:
            # A proxy that appends puts what it saw last. All before it is the client's own word.
            last = request.headers.get(settings.ADDRESS_HEADER, "").rpartition(",")[2]
            request.META["REMOTE_ADDR"] = str(as_ip(last.strip()) or "")

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        """Leave the sending of a stored file to nginx, once its view has made every check."""
        if settings.ACCEL_PREFIX and isinstance(response, FileResponse):
            path = Path(str(getattr(response.file_to_stream, "name", "")))
            if path.is_relative_to(stored := settings.HOME / "files"):
                name = quote(path.relative_to(stored).as_posix())
                response.streaming_content = []
                response["Content-Length"] = 0
                response["X-Accel-Redirect"] = f"{settings.ACCEL_PREFIX.rstrip('/')}/{name}"
        return response
