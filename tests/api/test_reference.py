from playwright.sync_api import expect

from tests import cast


def test_the_reference_works_offline_under_the_strict_policy(browser, live_server, cora):
    context = browser.new_context(color_scheme="dark")
    session = cast.client_of(cora).cookies["sessionid"].value
    context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page, faults, asked = context.new_page(), [], []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: asked.append(request.url))

    policy = page.goto(f"{live_server.url}/api/").headers["content-security-policy"]
    page.locator("[data-tag=accounts]").click()
    page.get_by_text("Who is calling").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text('"username": "cora"')
    page.get_by_role("tab", name="Schema").first.click()
    expect(page.locator(".model-toggle").first).to_be_visible()
    assert "unsafe" not in policy
    assert faults == []
    assert [url for url in asked if not url.startswith(live_server.url)] == []
    context.close()
