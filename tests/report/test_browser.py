"""The report in headless Chromium. These tests are skipped where there is none."""

import shutil

import numpy as np
import pytest

import sngp

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Writes a report and opens it. At the end it must have asked for no other file, and met no error."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, path, requests, errors = context.new_page(), tmp_path / "report.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))  # such as a load that the policy refused

    def show(result, *rows, width=1300, **about):
        result.report(path, *rows, **about)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield show
    context.close()
    assert requests == [path.as_uri()] and errors == []


def curve(page):
    """The first curve that is shown, in the units that its axes' ticks give."""
    panel = page.locator("article:visible .stacks figure > svg").first
    path = panel.locator("path.line").get_attribute("d")
    pixels = np.array([point.split() for point in path[1:].split("L")], float).T
    marks = panel.locator(":scope > path").get_attribute("d").split("M")[2:]
    labels = [float(text.replace("−", "-")) for text in panel.locator("text:not(.label)").all_text_contents()]
    heights = [float(mark.split()[1].split("h")[0]) for mark in marks if "h" in mark]
    return np.polyval(np.polyfit(heights, labels, 1), pixels[1])


def test_clicking_the_front_draws_that_formula(opened):
    x = np.linspace(1, 5, 60)
    result = sngp.fit(x, 3 * x**2 + 20 + np.random.default_rng(0).normal(0, 1, 60), max_evals=100_000, random_state=0)
    page = opened(result, x, result.predict(x))
    assert len(result.front) > 2
    for place in (result.pick, *range(len(result.front))):
        page.locator(f"aside section:last-child tr[data-model='{place}']").click()
        drawn = curve(page)
        assert drawn == pytest.approx(result.predict(np.linspace(1, 5, len(drawn)), place), abs=0.1)
        assert (
            page.locator("article:visible .equation").get_attribute("aria-label") == f"y = {result.formula_at(place)}"
        )
        assert page.locator("article:visible .stacks .band").count() == (place == result.pick)


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_the_buttons_copy_the_exports(opened, hostile, has_clipboard):
    result, X, y, about = hostile
    page = opened(result, X, y, **about)
    if not has_clipboard:
        page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(); }")

    def copied(name):
        page.get_by_role("button", name=f"Copy {name}", exact=True).click()
        return page.evaluate("() => navigator.clipboard.readText()").rstrip("\n")

    for place in (result.pick, 0):
        page.locator(f"tr[data-model='{place}']").first.click()
        for name in ("LaTeX", "Python", "C", "Spreadsheet"):
            assert copied(name) == result.formula_at(place).export(name).rstrip("\n")
    assert copied("the command") == about["command"]


@pytest.mark.parametrize("width", [1300, 360])
def test_text_stays_text_and_the_page_fits_the_screen(opened, hostile, width):
    result, X, y, about = hostile
    page = opened(result, X, y, width=width, **about)
    assert page.title() == "A formula for </title><b>y"
    assert page.locator("script").count() == 2 and page.locator("img, hr, i, h1 b").count() == 0
    assert {f"group = {label}" for label in about["groups"]} <= set(page.locator(".keys span").all_text_contents())
    assert "$a^$\\" in page.locator("text.label").all_text_contents()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= width


def test_a_system_is_drawn(opened):
    t = np.linspace(0, 4, 40)
    result = sngp.fit_dynamics(t, 3 * np.exp(-0.7 * t), random_state=0)
    assert curve(opened(result, t, 3 * np.exp(-0.7 * t))) == pytest.approx(3 * np.exp(-0.7 * t), abs=0.01)


def test_a_tracker_is_drawn(opened):
    x, tracker, trace = np.linspace(1, 5, 50), sngp.Tracker(random_state=0), sngp.tracking.Trace()
    for _ in range(3):
        tracker.update(x, 2.37 * x)
        trace.record(tracker)
    page = opened(tracker, trace)
    assert curve(page)[[0, -1]] == pytest.approx([2.37, 5 * 2.37], abs=0.02)
    assert page.locator(".course .rules").count() == 2
