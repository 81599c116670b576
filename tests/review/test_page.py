"""The command and its page in Chromium, with a real mouse and keys, and a server that is killed."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage.morphology import flood

from aortaknn import predict, read_radiograph
from aortaknn.film import SpineFrame
from aortaknn.review.publishing import MOST_WRITTEN_AT_ONCE


def test_each_kind_of_edit_outlives_a_kill(screen, desk):
    screen.start()
    film, mask = desk.film(), desk.automatic_mask()
    corners, peaks = np.array(film["corners"]), [one["peak"] for one in film["deposits"]]
    frame = SpineFrame(corners, film["spacing"])

    screen.drag(peaks[1])
    assert np.array_equal(screen.check().mask, mask & ~flood(mask, tuple(peaks[1][::-1])))
    screen.press("ArrowUp", "x", "ArrowDown", "x")  # the first is rejected, and the second restored
    assert np.array_equal(screen.check().mask, mask := mask & ~flood(mask, tuple(peaks[0][::-1])))

    line = np.stack(frame.to_image([8, 20, 32], 38)[::-1], axis=-1)
    top, middle, bottom = (tuple(point) for point in np.rint(line[:, ::-1]).astype(int))
    screen.press("p")
    screen.drag(line[0], line[2])
    assert screen.check().mask[middle] and not mask[middle]
    screen.click("[data-command=erase]")
    screen.press("]", "]")
    screen.drag(line[1])
    assert [screen.check().mask[pixel] for pixel in (top, middle, bottom)] == [True, False, True]
    screen.press("Escape", "c")
    assert screen.text("#aac24") == "0" and not screen.check().mask.any()
    screen.press("Control+z")

    screen.drag(corners[2, 0], moved := corners[2, 0] + (12, 9))
    assert np.allclose(screen.check().landmarks[2, 0], moved, atol=1.5)
    screen.press("u")
    assert np.array_equal(screen.check().landmarks[1], corners[0])
    screen.click("[data-command=levelsDown]")
    assert np.array_equal(screen.check().landmarks[[0, 3]], corners[[0, 3]])
    screen.press("Shift+Digit4")
    screen.click("#cells [data-level=L3]")
    screen.press("Shift+Digit3", "n")
    screen.page.keyboard.type("a rib, see L2")
    screen.press("Enter")
    before, shown = screen.check(), screen.shown()
    assert shown["L4_anterior"] == "?" != shown["L3_anterior"] and before.mask[top]
    screen.press("Enter")
    assert screen.text("#film-id") != "sim0001"

    screen.kill()
    shutil.rmtree(desk.out / "reviewed/masks")  # as if the kill had come before they were written
    page = screen.start()
    assert screen.shown() == shown and np.array_equal(screen.check().mask, before.mask)
    assert (screen.text("#saved"), page.input_value("#note")) == ("✓ corrected", "a rib, see L2")
    assert screen.text("#progress-text").startswith("1 of 3 done")
    screen.press("z", "z", "z", "z", "z")  # the acceptance, the note and the three marks
    assert screen.check().region.sum() > before.region.sum() and screen.text("#aac24").isdigit()


def test_four_clicks_place_a_spine_where_none_was_found(screen, desk):
    screen.start("")
    assert screen.text("#film-id") == "sim0004" and "L1" in screen.text("#hint")
    true = pd.read_csv(desk.home / "landmarks/sim0004.csv")[["x", "y"]].to_numpy().reshape(4, 4, 2)
    screen.drag(true[1, 1])
    screen.press("z")
    for corner in true[[0, 2, 3, 3], [0, 0, 1, 3]]:
        screen.drag(corner)
    screen.click("[data-command=accept]")
    screen.kill()
    screen.start("sim0004")
    film = screen.check("sim0004")
    assert np.linalg.norm(film.landmarks - true, axis=2)[:, :2].mean() * film.spacing_mm[0] < 3
    assert desk.row("sim0004")["aac24"] > 0


@pytest.mark.parametrize("turns", [1, *(pytest.param(turns, marks=pytest.mark.slow) for turns in (2, 3))])
def test_a_turned_negative_is_shown_upright_and_edited_in_its_own_pixels(screen, desk, turns):
    upright = read_radiograph(desk.home / "images/sim0001.dcm")
    pixels, spacing = upright.pixels[::2], np.multiply(upright.spacing_mm, (2, 1))
    for name, image, size in [
        ("upright", pixels, spacing),
        ("turned", np.rot90(4095 - pixels, turns), spacing[::-1] if turns % 2 else spacing),
    ]:
        Image.fromarray(image.astype(np.uint16)).save(desk.home / f"{name}.png")
        predict(None, desk.home / f"{name}.png", desk.out, spacing_mm="x".join(map(str, size)))
    screen.start("upright")
    expected = screen.greys(), screen.text("#cells"), screen.text("#left-side")
    spots = [screen.spot(corner) for corner in desk.film("upright")["corners"][2]]

    screen.new_tab("turned")
    corners = np.array(desk.film("turned")["corners"])
    assert np.abs(screen.greys() - expected[0]).mean() < 3
    assert (screen.text("#cells"), screen.text("#left-side")) == expected[1:]
    assert np.allclose([screen.spot(corner) for corner in corners[2]], spots, atol=1.5)
    assert f"turned {90 * turns}°" in screen.text("#facts") and "negative" in screen.text("#facts")

    screen.drag(corners[2, 0], moved := corners[2, 0] + (8, 6))
    assert np.allclose(screen.check("turned").landmarks[2, 0], moved, atol=1.5)
    assert (desk.row("turned")["turned_degrees"], desk.row("turned")["inverted"]) == (90 * turns, "yes")
    screen.drag(peak := desk.film("turned")["deposits"][0]["peak"])
    assert not screen.check("turned").mask[peak[1], peak[0]]
    grip = corners[1].mean(axis=0)
    before = screen.spot(grip)
    screen.page.mouse.move(*before)
    screen.page.mouse.down()
    screen.page.mouse.move(before[0] + 40, before[1] + 15)
    screen.page.mouse.up()
    screen.settled()
    assert np.allclose(np.subtract(screen.spot(grip), before), (40, 15), atol=1)


def test_a_second_tab_cannot_overwrite_the_first(screen, desk):
    first, second = screen.start(), screen.new_tab()
    screen.page = first
    screen.press("c")
    screen.page = second
    screen.press_at_once("x", "Enter")
    assert "changed in another tab" in screen.text("#message")
    assert screen.text("#film-id") == "sim0001" and screen.text("#aac24") == "0"
    assert (desk.row()["aac24"], desk.row()["status"]) == (0, "check")
    screen.kill()
    screen.press("Enter")
    assert "does not answer" in screen.text("#message")


def test_quick_keys_do_what_slow_ones_do(screen, desk):
    screen.start()
    mask = desk.automatic_mask()
    first = flood(mask, tuple(desk.film()["deposits"][0]["peak"][::-1]))
    screen.press_at_once("x", "z", "x", "z")
    screen.press("Control+Shift+Z")
    assert np.array_equal(screen.check().mask, mask & ~first)
    screen.press_at_once("x", "c", "x")
    assert np.array_equal(screen.check().mask, first)
    screen.press_at_once("c", "c", "Enter")
    assert (desk.row()["aac24"], desk.row()["status"]) == (0, "ok") and screen.text("#message") == ""


def test_a_note_that_is_being_typed_is_saved_when_the_tab_is_closed(screen, desk):
    page = screen.start()
    screen.press("n")
    page.keyboard.type("a rib")
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    asked.value.dismiss()
    screen.settled()
    assert screen.faults.pop() == "" and desk.row()["review_note"] == "a rib"


def test_films_that_cannot_be_shown_are_come_to_once(screen, desk):
    pd.DataFrame({"id": ["gone1", "gone2"], "image": "absent.dcm"}).to_csv(
        desk.home / "films.csv", index=False
    )
    desk.predict()
    screen.start("")
    for _ in range(5):
        screen.press("Enter")
    assert screen.text("#film-id") == "gone2" and "the last film" in screen.text("#message")


def test_ids_names_and_notes_stay_text_and_cells_lie_as_on_the_film(screen, desk):
    def left_to_right(*selectors):
        return list(np.argsort([page.locator(selector).bounding_box()["x"] for selector in selectors]))

    page = screen.start("sim0001", "Dr <b>")
    walls = "[data-cell=L1_anterior]", "[data-cell=L1_posterior]"
    assert "Belly" in screen.text("#left-side") and left_to_right(*walls) == [0, 1]
    screen.press("/")
    page.keyboard.type("<IMG")
    expect(page.locator("#films li:visible")).to_have_count(1)
    screen.press("Enter")
    assert "Belly" in screen.text("#right-side") and left_to_right(*walls) == [1, 0]
    page.fill("#note", note := "</script><script>alert(2)</script>")
    screen.press("Enter", "Enter")
    page.reload()
    screen.settled()
    assert (screen.text("#film-id"), page.input_value("#note")) == (desk.odd_id, note)
    assert "Dr <b>" in screen.text("#facts") and "Dr <b>" in screen.text("nav")
    assert page.locator("img:not([src^='data:']), body script").count() == 0
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [1366, 768]


def test_the_film_is_drawn_where_the_overlay_says_at_any_zoom_and_window(screen, desk):
    def greys(points):
        read = """spots => {
            const canvas = document.querySelector("#marked canvas"), box = canvas.getBoundingClientRect();
            const context = canvas.getContext("2d");
            return spots.map(([x, y]) => context.getImageData(x - box.x, y - box.y, 1, 1).data[0]);
        }"""
        return np.array(page.evaluate(read, [screen.spot(point) for point in points]))

    page = screen.start()
    screen.press("Enter")
    screen.click("#films li[title=sim0001]")
    film, peak = desk.exported(), np.array(desk.film()["deposits"][1]["peak"])
    points = peak + np.random.default_rng(0).integers(-15, 15, (60, 2))
    before = screen.spot(peak)
    page.mouse.move(*before)
    page.mouse.wheel(0, -1200)
    screen.settled()
    assert (
        np.allclose(screen.spot(peak), before, atol=8) and screen.spot(peak + 1)[0] - screen.spot(peak)[0] > 5
    )
    screen.drag(peak + 12, peak + 14)
    assert screen.spot(peak)[1] > before[1] + 5
    drawn = greys(points)
    assert np.corrcoef(drawn, film.pixels[points[:, 1], points[:, 0]])[0, 1] > 0.99
    screen.drag(peak, peak + np.array([0, 20]), button="right")
    assert greys(points).mean() < drawn.mean() - 10
    screen.press("r")
    plain = greys(points)
    screen.press("b")
    assert greys(points).std() > 1.2 * plain.std()
    ramp_and_speck = """async () => {
        const {evened} = await import(document.querySelector("script").src.replace("app.js", "evening.js"));
        const ramp = Uint16Array.from({length: 400 * 300}, (_, at) => 10000 + 100 * Math.floor(at / 300));
        ramp[201 * 300 + 151] += 1000;
        return [...evened(ramp, {width: 300, height: 400}, 30000)];
    }"""
    even = np.reshape(page.evaluate(ramp_and_speck), (400, 300))
    assert even[201, 151] - even[201, 150] == pytest.approx(1000, abs=2)
    assert even[300, 50] - even[100, 50] == pytest.approx(20000 / 5, rel=0.01)
    screen.press("o")
    assert page.locator("#marked .deposit, #marked .corner").count() == 0
    assert desk.row()["reviewed"] == "accepted"


def test_it_listens_on_loopback_and_a_large_folders_tables_catch_up_after_a_kill(screen, desk):
    absent = pd.DataFrame({"id": range(MOST_WRITTEN_AT_ONCE), "image": "absent.dcm"})
    absent.to_csv(desk.home / "films.csv", index=False)
    desk.predict()
    screen.start("0")
    assert "no such file" in screen.text("#problem")
    server = psutil.Process(screen.server.pid)
    listening = [one.laddr for one in server.net_connections() if one.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", urlsplit(screen.address).port)]
    (writer,) = server.children()
    assert os.getsid(writer.pid) == os.getsid(server.pid) and os.getpgid(writer.pid) != os.getpgid(server.pid)
    screen.click("#films li[title=sim0001]")
    screen.press("c")
    screen.kill()
    deadline = time.monotonic() + 60
    while writer.is_running() and writer.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert desk.row()["aac24"] == 0 and not desk.exported().mask.any()


def test_a_port_that_is_taken_is_named(desk):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "aortaknn", "review", desk.out, f"--port={taken.getsockname()[1]}"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and re.fullmatch(r"error: Port \d+ cannot be used .*\n", done.stderr)
