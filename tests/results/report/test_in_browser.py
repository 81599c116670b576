"""The page is opened alone, with no network, as if it had been mailed."""

import io
import shutil
import unicodedata

import pytest
from pypdf import PdfReader

LONG = "1.2.840.113619.2.55.3.604688119.969.1268071029.320" * 2
ANNOTATED = {"<b>x</b>": 3, LONG: 9, "Müller 1": 0, "a#b%41": 14}
UNANNOTATED = {f"new-{LONG}": {"aac24": 5, "flags": "levels;metal"}, "</script>": 1}
WARNINGS = [
    f"Row {number}: <i>its</i> file /films/{LONG}/{number}.dcm looks inverted." for number in range(70)
]
TEXTS = """() => {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const texts = [];
    for (let node; (node = walker.nextNode()); )
        if (!node.parentElement.closest(".downloads, .on-screen")) texts.push(node.data);
    return texts;
}"""
OVERFLOWING = """() => [...document.querySelectorAll("main, main *")].filter(element =>
    element.getBoundingClientRect().right > innerWidth || element.scrollWidth > element.clientWidth + 1
).map(element => element.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def out(new_folder):
    folder = new_folder().scores(ANNOTATED | UNANNOTATED, failed=[f"lost-{LONG}"], side=700)
    folder.masks(dict.fromkeys(ANNOTATED, 4) | {LONG: 12}, drawn=True).trained(4)
    folder.experiment({"euclidean": 0.89, "theoretical": 0.7, "optimized": 0.9}).report(WARNINGS)
    return folder.out


@pytest.fixture
def opened(browser, out, tmp_path):
    page, events = browser.new_page(offline=True, viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url[:99]))
    page.goto(f"file://{shutil.copy(out.report, tmp_path)}")
    yield page
    assert events == []
    page.close()


def squeezed(text):
    """Lines break anywhere, and a PDF may hold ligatures."""
    return "".join(unicodedata.normalize("NFKC", text).split())


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.slow
def test_all_its_text_and_pictures_are_printed(opened, paper):
    assert opened.locator("details:not([open])").count() == 5
    pages = PdfReader(io.BytesIO(opened.pdf(format=paper))).pages
    texts = [squeezed(page.extract_text()) for page in pages]
    assert all(texts), "a page is blank"
    printed, position = "".join(texts), 0
    expected = list(filter(None, map(squeezed, opened.evaluate(TEXTS))))
    assert {*map(squeezed, [*WARNINGS, *ANNOTATED, *UNANNOTATED, "All measures"])} <= set(expected)
    for text in expected:  # in order, so that no short text is found in another's place
        position = printed.find(text, position)
        assert position >= 0, text
        position += len(text)
    drawn = [name for page in pages for _, name in page.get_contents().operations if name == b"Do"]
    assert len(drawn) >= opened.locator("article img").count() == 12
    assert opened.locator("details:not([open])").count() == 5


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("screen", 1280), ("print", 688)])
def test_nothing_is_cut_off(opened, media, width):
    opened.emulate_media(media=media)
    opened.set_viewport_size({"width": width, "height": 800})
    opened.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert opened.evaluate(OVERFLOWING) == []


def test_each_film_has_a_link_and_its_id_stays_text(opened):
    assert opened.locator("main b, main i").count() == 0
    for id in (*ANNOTATED, *UNANNOTATED, f"lost-{LONG}"):
        opened.locator("#list").get_by_role("link", name=id, exact=True).click()
        assert opened.locator(":target a").first.inner_text() == id


def test_a_figure_and_its_numbers_are_downloaded(opened, out):
    names = []
    for link in opened.locator("#figure-agreement a[download]").all():
        with opened.expect_download() as download:
            link.click()
        names.append(download.value.suggested_filename)
        assert download.value.path().read_bytes() == (out.root / "figures" / names[-1]).read_bytes()
    assert names == ["agreement.pdf", "agreement.svg", "agreement.png", "agreement.csv"]


def test_a_picture_is_enlarged_by_mouse_or_keys(opened):
    small, large = opened.locator("img.overlay").first, opened.locator("dialog img")
    small.click()
    assert large.bounding_box()["width"] > 1.5 * small.bounding_box()["width"]
    opened.keyboard.press("Escape")
    assert not large.is_visible()
    opened.keyboard.press("Enter")
    large.click()
    assert not large.is_visible()
