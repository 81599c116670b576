"""Grading in Chromium: two blind readers and an adjudicator, and the slips that a quick hand makes."""

import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from aortaknn import predict, read_radiograph
from aortaknn._base.tables import read_table
from aortaknn.scoring import CELLS

LEAST_CONTRAST, SMALLEST_TEXT_PX = 4.5, 12


def add_16_bit_film(desk, name, step=1):
    """sim0001 again, with pixels `step` times as large."""
    film = read_radiograph(desk.home / "images/sim0001.dcm")
    Image.fromarray((16 * film.pixels[::step, ::step]).astype(np.uint16)).save(
        path := desk.home / f"{name}.png"
    )
    predict(None, path, desk.out, spacing_mm=film.spacing_mm[0] * step)


@pytest.mark.slow
def test_two_blind_readers_and_an_adjudicator_go_through_a_folder(screen, second_screen, desk):
    add_16_bit_film(desk, "sixteen")
    assert desk.row("sim0004")["flags"] == "no_spine"
    ids = "sim0001", desk.odd_id, "sim0004", "sixteen"
    given = {
        "Quentin": dict(zip(ids, ["00112233", "00000000", "01010101", "00000333"], strict=True)),
        "Zuleika": dict(zip(ids, ["00112232", "00000000", "33333333", "90000333"], strict=True)),
    }
    screens, sent = {"Quentin": screen, "Zuleika": second_screen}, {reader: [] for reader in given}
    films, begun_first = {}, {}
    for reader, own in screens.items():  # both at once
        own.context.on("response", lambda response, kept=sent[reader]: kept.append(response))
        own.start("", reader, "--blind")
        films[reader] = {desk.of(reader, blind=True).folder.roster.name(id): id for id in ids}
    for _ in ids:
        for reader, own in screens.items():
            grades = given[reader][id := films[reader][own.text("#film-id")]]
            begun_first.setdefault(id, grades)
            assert set(own.shown().values()) == {"·", "–"} and own.page.locator("#marked path").count() == 0
            own.page.fill("#note", f"seen by {reader}")
            own.press("Escape")
            if reader == "Quentin":
                own.press(*grades, "Enter")
                continue
            for cell, grade in reversed(list(zip(CELLS, grades, strict=True))):
                own.click(f"[data-cell={cell}]")
                own.click(f"#pad [data-value='{grade.replace('9', 'null')}']")
            own.click("[data-command=accept]")

    for (reader, own), other in zip(screens.items(), reversed(given), strict=True):
        assert own.text("#progress-text") == "4 of 4 done" and len(sent[reader]) > 30
        for response in sent[reader]:
            if "/static/" not in response.url and "/pixels" not in response.url:
                text = f"{response.headers} {response.text()}"
                assert not re.search(f"sim000|sixteen|onerror|Ann|{other}|automatic|probability", text)
            if "/film?" in response.url:  # every grade in it is one that this reader gave
                view = json.loads(response.text())
                own_grades = given[reader][films[reader][view["entry"]["id"]]]
                for cell, grade in zip(CELLS, own_grades, strict=True):
                    assert view["score"].get(cell) in (None, int(grade))
                assert {view["score"]["aac24"], view["entry"]["aac24"]} <= {None, sum(map(int, own_grades))}
        own.kill()
    assert [desk.row(id)["status"] for id in ids] == ["ok", "ok", "check", "check"]

    screen.start("sim0004", "Judge", "--adjudicate")
    assert screen.page.locator("#films .id").all_inner_texts() == ["sim0004", "sixteen"]
    assert sorted(screen.page.locator("#readings button").all_inner_texts()) == ["Take 24", "Take 4"]
    screen.press("Enter")
    assert "Still to grade" in screen.text("#message")
    screen.press(*"11111111", "Enter")
    screen.click("#readings li:has-text('Quentin') button")
    screen.press("Enter")
    screen.kill()

    desk.folder.outputs.readings.unlink()  # the restart must make it again
    screen.start(desk.of("Zuleika", blind=True).folder.roster.name("sim0004"), "Zuleika", "--blind")
    assert screen.text("#aac24") == "24" and screen.text("#progress-text") == "4 of 4 done"
    expected = {(id, reader): grades for reader in given for id, grades in given[reader].items()}
    assert desk.readings() == expected | {("sim0004", "Judge"): "11111111", ("sixteen", "Judge"): "00000333"}
    assert set(read_table(desk.folder.outputs.readings).query("role == 'reader'")["blind"]) == {"yes"}
    assert [(desk.typed(row), row["consensus"], row["status"]) for row in map(desk.row, ids)] == [
        (begun_first["sim0001"], "agreed", "ok"),
        ("00000000", "agreed", "ok"),
        ("11111111", "adjudicated", "ok"),
        ("00000333", "adjudicated", "ok"),
    ]


def test_quick_keys_reach_the_film_that_they_were_meant_for(screen, desk):
    screen.start()
    screen.press_at_once(*"00000123", "Enter", "z")
    assert screen.text("#message") == "Undid accepting the film, on sim0001."
    assert (screen.text("#film-id"), desk.row()["status"], desk.typed(desk.row())) == (
        "sim0001",
        "check",
        "00000123",
    )
    screen.press("y")
    assert desk.row()["status"] == "ok"

    screen.press_at_once("Enter", "Enter")
    second = screen.text("#film-id")
    assert "was not accepted" in screen.text("#message") and desk.row(second)["reviewed"] is None
    screen.press_at_once(
        *"3333333", "Backspace", *"221", "Enter", "n", *"a rib", "Enter", *"10000009", "Enter"
    )
    (third,) = {desk.odd_id, "sim0004"} - {second}
    assert [desk.typed(desk.row(id)) for id in (second, third)] == ["33333322", "10000009"]
    assert desk.row(third)["review_note"] == "a rib" and "has no AAC-24" in screen.text("#message")


@pytest.mark.slow
def test_a_grade_shows_before_it_is_saved_and_a_note_outlives_a_failure(screen, desk):
    page, held = screen.start("sim0004"), []
    screen.press("s")  # as the advice says, although the tool is in hand
    assert "(S)" in screen.text("#doubts") and "L1" in screen.text("#hint")
    page.route(
        "**/film?*", lambda route: held.append(route) if route.request.method == "POST" else route.continue_()
    )
    with page.expect_request(lambda request: request.method == "POST"):
        page.keyboard.press("2")
    expect(page.locator("[data-cell=L1_anterior]")).to_have_text("2")
    page.fill("#note", "a rib")
    page.keyboard.press("Enter")
    while page.get_attribute("body", "aria-busy") == "true":
        while held:
            held.pop().abort()
    assert screen.text("[data-cell=L1_anterior]") == "·" and "note is kept" in screen.text("#message")
    page.unroute("**/film?*")
    screen.press("ArrowRight", "ArrowLeft")
    assert page.input_value("#note") == "a rib" and screen.text("#saved") == "Note not saved"
    desk.grade("1", "sim0004", accept=False)  # as from another tab
    screen.press("3")
    assert "Your note was saved" in screen.text("#message") and screen.text("[data-cell=L1_anterior]") == "1"
    assert desk.row("sim0004")["review_note"] == page.input_value("#note") == "a rib"


@pytest.mark.slow
def test_a_search_without_a_match_accepts_nothing_and_the_line_can_be_dragged(screen, desk):
    page = screen.start()
    screen.press("/", "q", "q", "Enter", "Enter", "Escape")
    page.fill("#search", "qq")
    page.locator("#search").blur()
    screen.press("Enter")
    assert desk.row()["reviewed"] is None and page.locator("#no-match").is_visible()
    middle = np.array(desk.film()["guides"]["handles"]["middle"])
    screen.drag(middle, middle + np.array([20, 0]))
    assert desk.film()["guides"]["handles"]["middle"][0] == pytest.approx(middle[0] + 20, abs=3)
    screen.check()


@pytest.mark.slow
def test_a_narrow_page_can_be_read(screen, desk):
    def luminance(colour):
        shares = np.array(re.findall(r"\d+", colour)[:3], dtype=float) / 255
        linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
        return linear @ (0.2126, 0.7152, 0.0722) + 0.05

    page = screen.start("sim0001", "Dr Annabel Featherstonehaugh")
    page.set_viewport_size({"width": 1024, "height": 768})
    screen.press(*"01239")
    page.wait_for_selector("figcaption")
    assert page.evaluate("[reader.scrollWidth <= reader.clientWidth, document.body.scrollWidth]") == [
        True,
        1024,
    ]
    sizes = page.eval_on_selector_all(
        "body *", "all => all.map(one => parseFloat(getComputedStyle(one).fontSize))"
    )
    assert min(sizes) >= SMALLEST_TEXT_PX
    read = "all => all.map(one => getComputedStyle(one)).map(style => [style.color, style.backgroundColor])"
    for colours in page.eval_on_selector_all("#cells td", read):
        darker, lighter = sorted(map(luminance, colours))
        assert lighter / darker >= LEAST_CONTRAST


@pytest.mark.slow
def test_another_visit_is_beside_the_film_at_its_scale_and_window(screen, desk):
    def greys():
        return screen.greys("#marked")[100:-100, 100:-100], screen.greys("#other")[100:-100, 100:-100]

    add_16_bit_film(desk, "later", step=2)
    for id, days in (("sim0001", "0"), ("later", "400")):
        desk.folder.results.describe(id, [("patient", "Ann"), ("days", days)])
    page = screen.start()
    screen.press("w")
    expect(page.locator("#other-caption")).to_have_text("later, visit 2, day 400")
    screen.press("+")
    own, other = greys()
    assert np.abs(own - other).mean() < 10 < np.abs(own - np.roll(other, 60, axis=1)).mean()
    page.fill("#level", "1")
    screen.settled()
    darker = greys()
    assert darker[0].mean() < own.mean() - 20 and np.abs(darker[0] - darker[1]).mean() < 10
