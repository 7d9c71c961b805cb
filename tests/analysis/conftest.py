import pytest

from studies.form import Finding
from tests.analysis.studies import amend, attach_ai, eventful_study, exported, read_well
from tests.cast import client_of, lock, sign


@pytest.fixture
def locked(study, cora, rita, ravi):
    """Read, scored, signed and locked. Rita amended her second read, and drew a mark."""
    read_well(study, rita)
    read_well(study, ravi)
    case = study.enrolments.get(reader=rita).assignments.get(position=2).case
    mark = Finding(case.exams[0]["images"][0]["sha256"], 1, 2, 30, 40, "mass", 70)
    amend(study, rita, 2, (0, "5", 99), reason="=1+1 \u2028“seen”,\nagain", marks=[mark])
    sign(study, rita)
    attach_ai(study, threshold=0.4)
    lock(study, cora)
    return study


@pytest.fixture(scope="session")
def made_archives():
    return {}


@pytest.fixture
def archive_of(db, made_archives, request):
    """The files of an `eventful_study`'s archive, which is made once for each design."""

    def files(design="crossover", blocks=2):
        if (design, blocks) not in made_archives:
            collection, cora = map(request.getfixturevalue, ("collection", "cora"))
            made_archives[design, blocks] = exported(
                eventful_study(collection, cora, design, blocks)
            )
        return dict(made_archives[design, blocks])

    return files


@pytest.fixture
def page(browser, live_server, cora, monkeypatch):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)
    size = {"width": 1600, "height": 900}
    page, errors = browser.new_page(base_url=live_server.url, viewport=size), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    session = client_of(cora).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    yield page
    page.close()
    assert not errors
