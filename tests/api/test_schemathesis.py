"""Requests generated from the schema, valid and not, against a site of the test's own.

Each is undone, so the next meets the same site, and no job that it queues ever runs.
`make bench NAME=api` runs this with more examples.
"""

import os
import re
import sys
import threading
import traceback
from collections import Counter
from contextlib import closing, contextmanager, suppress
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest
import requests
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections, connections, transaction
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import response_schema_conformance

from readerstudy.accounts.grants import grant_role
from readerstudy.accounts.models import Scope
from readerstudy.api.schema import schema
from tests import cast
from tests.access.world import World

EXAMPLES = int(os.environ.get("API_EXAMPLES", 3))
SEED = os.environ.get("TEST_SEED", "")


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(crashes):
    """On loopback, within the test's own transaction."""
    shared, django = connections["default"], WSGIHandler()

    def site(environ, start_response):
        connections["default"] = shared
        with transaction.atomic():
            with closing(django(environ, start_response)) as response:
                body = b"".join(response)
            transaction.set_rollback(True)
        return [body]

    def crashed(**_):
        crashes.append("".join(traceback.format_exception(sys.exception(), limit=-3)))

    ends = (signals.request_started, signals.request_finished)
    for signal in ends:
        signal.disconnect(close_old_connections)
    signals.got_request_exception.connect(crashed)
    shared.inc_thread_sharing()
    with make_server("127.0.0.1", 0, site, handler_class=Quiet) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            shared.dec_thread_sharing()
            for signal in ends:
                signal.connect(close_old_connections)


def real_parameters(world, path):
    """What the address names in the world: in its open study, and in its draft."""
    name = resolve(re.sub(r"\{\w+\}", "1", path)).view_name
    in_study = path.startswith("/api/v1/studies/{")
    for study in (world.study, world.draft) if in_study else (world.study,):
        found = resolve(world.address(name, False, study)).kwargs
        yield {key: found["pk" if key == "id" else key] for key in re.findall(r"\{(\w+)\}", path)}


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_no_generated_request_crashes_and_every_answer_fits_the_schema(collection, cora, capsys):
    world = World(collection, cora)
    grant_role(user=cora, role="administrator", scope=Scope.site(), by=cast.CONSOLE)
    headers = {"Authorization": f"Bearer {cast.token_of(cora)[1]}"}
    crashes, faults, statuses = [], {}, Counter()

    def send(case, parameters):
        case.path_parameters = parameters or case.path_parameters
        try:
            response = case.call(base_url=url, headers=headers, session=session, timeout=300)
        except (requests.exceptions.InvalidHeader, UnicodeError):
            return  # HTTP itself cannot carry it
        statuses[response.status_code] += 1
        label = case.operation.label
        if response.status_code >= 500:
            faults[label, crashes[-1]] = f"{label} {case.query} {case.body!r:.300}\n{crashes[-1]}"
        else:
            try:
                case.validate_response(response, checks=[response_schema_conformance])
            except FailureGroup as group:
                faults[label, "schema"] = f"{label}: {group.exceptions[0].message:.500}"

    def generate(operation, mode, count, places):
        @seed(SEED)
        @settings(
            max_examples=count, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(operation.as_strategy(generation_mode=mode), st.sampled_from(places))
        def each(case, parameters):
            send(case, parameters)

        each()

    with serving(crashes) as url, requests.Session() as session:
        session.trust_env = False
        operations = [r.ok() for r in schemathesis.openapi.from_dict(schema()).get_all_operations()]
        for operation in operations:
            real = list(real_parameters(world, operation.path))
            # None leaves the address as it was generated.
            generate(operation, GenerationMode.POSITIVE, EXAMPLES, [*real, *real, None])
            if operation.body or operation.query:
                with suppress(Unsatisfiable):
                    generate(operation, GenerationMode.NEGATIVE, EXAMPLES, real)

    if "API_EXAMPLES" in os.environ:
        with capsys.disabled():
            print(f"\n{len(operations)} operations, {statuses.total():,} requests:")
            print(", ".join(f"{count:,} x {status}" for status, count in sorted(statuses.items())))
    assert not faults, "\n\n".join(faults.values())
    assert statuses[200] > len(operations) / 3
    assert statuses[400] > len(operations) / 3
    assert not statuses[401]
