import pytest

from tests import cast


class Program:
    """Calls the API with a token, and insists on the status."""

    def __init__(self, user, **options):
        self.client = cast.program_of(user, **options)

    def _body(self, response, status):
        assert response.status_code == status if status else response.status_code < 300, (
            response.content
        )
        return response.json() if response.content else None

    def get(self, path, expect=None, /, **query):
        return self._body(self.client.get(f"/api/v1/{path}", query), expect)

    def rows(self, path, /, **query):
        return self.get(path, **query)["results"]

    def post(self, path, expect=None, /, **fields):
        return self._body(self.client.post(f"/api/v1/{path}", fields, "application/json"), expect)

    def upload(self, path, name, data, expect=None, **headers):
        headers = {"X-File-Name": name, **{k.replace("_", "-"): v for k, v in headers.items()}}
        kind = "application/octet-stream"
        return self._body(self.client.post(f"/api/v1/{path}", data, kind, headers=headers), expect)


@pytest.fixture
def api(cora):
    return Program(cora)
