"""What holds for every endpoint: the schema, paging, limits and the shape of errors."""

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from cases.actions import create_collection
from readerstudy.api.schema import schema
from tests.routes import routes


def operations():
    for path, methods in schema()["paths"].items():
        for method, operation in methods.items():
            yield f"{method} {path}", operation


def test_the_schema_is_valid_and_complete_and_generates_with_no_warning(capsys):
    schema.cache_clear()
    GENERATOR_STATS.reset()
    validate_schema(schema())
    assert not GENERATOR_STATS, capsys.readouterr().err
    listed = [name for name, _ in routes() if name.startswith("api:") and name != "api:schema"]
    assert len(schema()["paths"]) == len(listed)
    assert not [name for name, operation in operations() if not operation.get("summary")]


def test_no_endpoint_answers_with_a_list_that_has_no_pages():
    for name, operation in operations():
        for response in operation["responses"].values():
            shape = response.get("content", {}).get("application/json", {}).get("schema", {})
            assert shape.get("type") != "array", name


def test_a_list_comes_in_pages(api, cora):
    for name in "abc":
        create_collection(name=name, by=cora)
    first = api.get("collections/", page_size=2)
    assert (first["count"], [one["slug"] for one in first["results"]]) == (3, ["c", "b"])
    last = api.client.get(first["next"]).json()
    assert ([one["slug"] for one in last["results"]], last["next"]) == (["a"], None)


@pytest.mark.parametrize(
    ("body", "status", "code", "words"),
    [
        (b"{", 400, "parse_error", "not JSON"),
        (b"\xff\xfe\xfd", 400, "parse_error", "not JSON"),
        (b"[]", 400, "parse_error", "JSON object"),
        (b"[" * 100_000, 400, "parse_error", "not JSON"),
        (b'{"name": ' + b"[" * 30 + b"]" * 30 + b"}", 400, "parse_error", "nested"),
        (b'{"name": 1e999}', 400, "parse_error", "finite"),
        (b'{"name": NaN}', 400, "parse_error", "finite"),
        (rb'{"\ud800": 1}', 400, "parse_error", "surrogate"),
        (rb'{"name": "a\u0000"}', 400, "parse_error", "NUL"),
        (b'{"name": "' + b"a" * 2**20 + b'"}', 413, "too_large", "1,048,576 bytes"),
        (b'{"nmae": "A"}', 400, "invalid", "nmae: There is no such option"),
        (b'{"name": "new"}', 409, "refused", "another name"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why_in_the_one_shape(api, body, status, code, words):
    response = api.client.post("/api/v1/collections/", body, "application/json")
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert words in response.json()["detail"]


def test_a_nested_fault_is_named_by_its_path(api, draft):
    refusal = api.post("studies/draft/sample/", 400, design={"strata": [{"outcomes": []}]})
    assert refusal["fields"] == {"design.strata.0.name": "This field is required."}


def test_an_unknown_address_and_a_forbidden_one_answer_alike(api):
    assert api.get("nothing/", 404) == api.get("people/", 404) == api.get("studies/none/", 404)
    assert api.get("studies/a%00b/", 400)["code"] == "parse_error"
