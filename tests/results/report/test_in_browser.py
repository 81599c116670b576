"""The page is opened alone, with no network, as if it had been mailed."""

import io
import re
import shutil
import unicodedata

import pytest
from PIL import Image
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
    folder.readers({"Ann": ANNOTATED, "Ann again": ANNOTATED, "Bo": dict.fromkeys(ANNOTATED, 5)})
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


def test_the_agreement_tables_headings_are_legible_on_a_phone(opened):
    opened.set_viewport_size({"width": 390, "height": 800})
    cells = opened.locator(".pairs tbody tr").first.locator("td[data-heading]")
    shown = cells.evaluate_all("cells => cells.map(cell => getComputedStyle(cell, '::before').content)")
    assert shown == ['"ICC(2,1)"', '"Mean absolute error"', '"Bias"', '"Kappa by category"']
    assert not opened.locator(".pairs th").first.is_visible() and opened.evaluate(OVERFLOWING) == []


def test_no_two_sentences_run_together(opened):
    prose = "\n".join(opened.locator("main p, main li, figcaption").all_inner_texts())
    assert re.findall(r".{9}[a-z)]\.[A-Z].{9}", prose) == []


@pytest.mark.slow
def test_a_printed_film_shares_its_page_with_its_own_explanation_alone(new_folder, browser):
    folder = new_folder().scores({f"film{number}": 9 for number in range(4)}, side=620)
    for number, rows in enumerate((15, 1, 6, 3)):
        (path := folder.out.explanation(f"film{number}")).unlink()
        Image.new("L", (620, 90 + 84 * rows)).save(path)
    folder.report()
    page = browser.new_page()
    page.goto(folder.out.report.as_uri())
    sheets = [
        squeezed(sheet.extract_text()) for sheet in PdfReader(io.BytesIO(page.pdf(format="Letter"))).pages
    ]
    found = [re.findall(r"(film\d)Anterior|Explanationof(film\d)", text) for text in sheets]
    assert list(filter(None, found)) == [[(f"film{n}", ""), ("", f"film{n}")] for n in range(4)]


def shown_films(page):
    """(in the list, among the pictures)."""
    parts = "#list tbody tr:visible td:first-child > a", "article:visible h3"
    return tuple(page.locator(part).all_inner_texts() for part in parts)


def test_the_films_to_check_can_be_gathered(opened):
    everything = shown_films(opened)
    opened.locator("#summary a[data-kind=check]").click()
    assert shown_films(opened) == ([f"new-{LONG}"], [f"new-{LONG}"])
    assert "Showing 1 of 7 films" in opened.get_by_role("status").inner_text()
    opened.get_by_label("Show").select_option("failed")
    assert shown_films(opened) == ([f"lost-{LONG}"], [])
    opened.get_by_label("Show").select_option("mark-metal")
    assert shown_films(opened)[0] == [f"new-{LONG}"]
    opened.get_by_label("Show").select_option("")
    opened.get_by_label("Find").fill("müller")
    assert shown_films(opened) == (["Müller 1"], ["Müller 1"])
    opened.get_by_label("Find").fill("")
    assert shown_films(opened) == everything


def test_the_list_and_the_pictures_can_be_sorted(opened):
    first, heading = shown_films(opened), opened.locator("#list").get_by_role("button", name="AAC-24")
    falling, lost = ["a#b%41", LONG, f"new-{LONG}", "<b>x</b>", "</script>", "Müller 1"], f"lost-{LONG}"
    for expected in (([*falling, lost], falling), ([*falling[::-1], lost], falling[::-1]), first):
        heading.click()
        assert shown_films(opened) == expected
    opened.locator("#list").get_by_role("button", name="Status").click()
    assert shown_films(opened)[0][:2] == [lost, f"new-{LONG}"]


def test_an_enlarged_picture_takes_the_arrow_keys_and_back_and_holds_the_page_still(opened):
    small, large = opened.locator("img.overlay"), opened.locator("dialog img")
    small.first.click()
    address, place = opened.url, opened.evaluate("scrollY")
    for key, number in (("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1), *[("ArrowLeft", 0)] * 2):
        opened.keyboard.press(key)
        assert large.get_attribute("alt") == small.nth(number).get_attribute("alt")
    opened.keyboard.press("ArrowDown")
    opened.wait_for_function("() => document.querySelector('dialog div').scrollTop > 0")
    opened.mouse.move(300, 20)  # over the bar, which does not scroll itself
    opened.mouse.wheel(0, 3000)
    for _ in range(100):  # Chromium may drop a key that comes while an earlier scroll is still gliding
        opened.keyboard.press("End")
        opened.wait_for_timeout(100)
        if is_at_foot := large.evaluate("picture => picture.getBoundingClientRect().bottom < 801"):
            break
    assert is_at_foot
    assert opened.evaluate("scrollY") == place
    opened.evaluate("history.back()")
    large.wait_for(state="hidden")
    assert (opened.url, opened.evaluate("scrollY")) == (address, place)
    small.first.click()
    opened.keyboard.press("Escape")
    opened.wait_for_function("() => history.state === null")  # so the next Back is not swallowed


def test_a_picture_is_enlarged_by_mouse_or_keys(opened):
    small, large = opened.locator("img.overlay").first, opened.locator("dialog img")
    small.click()
    assert large.bounding_box()["width"] > 1.5 * small.bounding_box()["width"]
    opened.keyboard.press("Escape")
    assert not large.is_visible()
    opened.keyboard.press("Enter")
    large.click()
    assert not large.is_visible()
