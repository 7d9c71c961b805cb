import io
import json
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.analysis.gallery.scene import CASES, add_model
from tests.analysis.studies import analysed, unblind

READY = ".light-box[data-state=ready]"


def on_lesions(page, selector):
    """For each box, whether the screen is bright all over it and dimmer all round it."""
    frames = [one.bounding_box() for one in page.locator(selector).all()]
    drawn = "document.querySelectorAll('.pane-overlay, .film rect')"
    page.evaluate(f"for (const one of {drawn}) one.style.opacity = 0")
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L")) / 255
    page.evaluate(f"for (const one of {drawn}) one.style.opacity = 1")

    def brightness(box, scale):
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        across, down = scale * box["width"] / 2, scale * box["height"] / 2
        return screen[round(y - down) : round(y + down), round(x - across) : round(x + across)]

    return [
        bool(brightness(box, 0.6).min() > 0.75 and (brightness(box, 2) > 0.75).mean() < 0.35)
        for box in frames
    ]


def test_boxes_land_on_the_lesion_under_every_hanging_and_keys_do_the_rest(page, unlocked, cora):
    unblind(unlocked, cora)
    add_model(unlocked, "Second", 0.5, dict.fromkeys(CASES, 0.6), further=True)
    analysed(unlocked)
    page.goto("/studies/pilot/gallery/?readers=1", wait_until="networkidle")
    assert on_lesions(page, ".truth-line") == [True] * 3
    assert on_lesions(page, ".ai-line") == [True, False, True]

    page.locator(".gallery-cards a").first.click()
    page.wait_for_selector(READY)
    expect(page.locator("h1")).to_contain_text("1 of 3")
    assert on_lesions(page, ".truth-box") == on_lesions(page, ".ai-box") == [True] * 4
    expect(page.locator(".reader-box")).to_have_count(0)
    page.get_by_label("Second").check()
    expect(page.locator(".ai-caption").first).to_have_text("AI 0.9, Second 0.6")

    page.keyboard.press("p")
    expect(page.locator(".pane[data-prior=true][data-state=ready]")).to_have_count(4)
    expect(page.locator(".pane[data-prior=true]").first).to_contain_text("2 years earlier")
    expect(page.locator(".pane[data-prior=true] .truth-box")).to_have_count(0)

    page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_contain_text("2 of 3")
    page.wait_for_selector(READY)
    assert on_lesions(page, ".truth-box") == on_lesions(page, ".reader-box") == [True] * 4
    assert on_lesions(page, ".ai-box") == [False] * 4
    expect(page.locator(".reader-caption").first).to_have_text("R1")
    expect(page.locator("aside")).to_contain_text("L MLO mass 80")
    for key, kind in {"t": "truth", "a": "ai", "r": "reader"}.items():
        expect(page.locator(f".{kind}-box")).to_have_count(4)
        page.keyboard.press(key)
        expect(page.locator(f".{kind}-box")).to_have_count(0)
    page.keyboard.press("t")
    page.keyboard.press("3")

    page.keyboard.press("ArrowLeft")
    expect(page.locator("h1")).to_contain_text("1 of 3")
    page.wait_for_selector(READY)
    assert on_lesions(page, ".pane[data-view=MLO] .truth-box") == [True] * 2
    expect(page.locator(".ai-box, .pane[data-view=CC]")).to_have_count(0)
    page.keyboard.press("g")
    expect(page).to_have_url(re.compile(r"/gallery/\?.*readers=1"))


def test_a_caption_gives_way_to_the_truths(page, shown):
    page.goto("/studies/pilot/gallery/?readers=1")
    page.locator(".gallery-cards a").first.click()
    page.wait_for_selector(READY)
    address, dossier = page.url, json.loads(page.locator("#dossier").text_content())
    # The AI marks a speck beside each lesion. As two of the images hang, the captions would meet.
    lesions = dossier["truth"]["lesions"]
    dossier["models"][0]["marks"] = [
        {**one, "score": 0.5, "box": {**box, "y": box["y"] + box["height"], "height": 1}}
        for one in lesions
        for box in [one["box"]]
    ]
    html = page.request.get(address).text()
    html = re.sub(
        r'(id="dossier"[^>]*>).*?(</script>)', lambda m: m[1] + json.dumps(dossier) + m[2], html
    )
    page.route(address, lambda route: route.fulfill(content_type="text/html", body=html))
    page.reload()
    page.wait_for_selector(READY)
    expect(page.locator(".ai-box")).to_have_count(4)
    expect(page.locator(".truth-caption")).to_have_count(4)
    expect(page.locator(".ai-caption")).to_have_count(2)
    page.keyboard.press("t")
    expect(page.locator(".ai-caption")).to_have_count(4)
