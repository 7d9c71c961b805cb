"""The inspector finds each kind of fault, once it is put into a sound page."""

import pytest

pytestmark = pytest.mark.django_db(transaction=True)

ADD = "document.querySelector('main').insertAdjacentHTML('beforeend', '{}')".format
STYLE = "Object.assign(document.querySelector('h1').style, {})".format
FAULTS = {
    "light: label": ADD("<input>"),
    "light: heading-order": ADD("<h4>Deep</h4>"),
    "dark: color-contrast": STYLE("{color: '#222'}"),
    "narrow: overflows": STYLE("{width: '600px'}"),
    "Content Security Policy": ADD('<p style="margin: 0">Styled</p>'),
    "console: Broken": "console.error('Broken')",
    "script: Thrown": "setTimeout(() => { throw new Error('Thrown') })",
    "404": "fetch('/static/absent.css').then((answer) => answer.text())",
}


def test_each_planted_fault_is_reported(inspector):
    inspector.visit("sound", "/sign-in/")
    assert inspector.faults == []
    for script in FAULTS.values():
        inspector.page.evaluate(script)
    inspector.inspect("spoiled")
    assert [fault for fault in FAULTS if fault not in inspector.report()] == []


def test_a_loose_policy_and_the_other_host_that_it_lets_in_are_reported(inspector, settings):
    directives = {"default-src": ["'self'", "https://cdn.example"]}
    settings.CONTENT_SECURITY_POLICY = {"DIRECTIVES": directives}
    # The request is answered here, and never leaves the browser.
    inspector.page.route("https://cdn.example/**", lambda route: route.fulfill(body=""))
    inspector.page.goto("/sign-in/")
    inspector.page.add_script_tag(url="https://cdn.example/library.js")
    inspector.inspect("loose")
    assert "a loose policy" in inspector.report()
    assert "another host: https://cdn.example/library.js" in inspector.report()
