"""API endpoints that answer with a file."""

from typing import Any

from rest_framework.request import Request
from rest_framework.views import APIView


class Download(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Whatever type the client asks for, the address says what it gets."""
        return super().perform_content_negotiation(request, force=True)
