"""What a reader has decided stays decided, and what the page says of it is true."""

import numpy as np
import pydicom
import pytest
from skimage.measure import points_in_poly

from aortaknn import InputError
from aortaknn._base.tables import read_table
from aortaknn.cli.predict import summary
from aortaknn.film import SpineFrame
from aortaknn.io.maps import write_map
from aortaknn.results.bitmaps import stroke
from aortaknn.review.folder import Outdated
from aortaknn.scoring import CELLS, score_film


def in_frame(desk, along, ahead):
    """(x, y) of places in the spine's frame of sim0001."""
    film = desk.film()
    return np.stack(
        SpineFrame(np.array(film["corners"]), film["spacing"]).to_image(along, ahead)[::-1], axis=-1
    )


def with_streaks(desk, *streaks):
    """Gives sim0001 a map of our own, before it is opened. A streak is (from, to, ahead) in mm."""
    other = desk.of("Nobody")
    film = other.film()
    shape = film["height"], film["width"]
    drawn = [stroke(in_frame(other, np.linspace(*ends, 9), ahead), 2, shape) for *ends, ahead in streaks]
    write_map(desk.folder.outputs.map("sim0001"), np.any(drawn, axis=0).astype(np.float32), film["spacing"])
    return drawn


def cells(view):
    return np.array([view["score"][cell] for cell in CELLS])


def nudge(desk):
    moved = np.add(desk.film()["corners"][1][0], (-9, 7))
    return desk.edit("move_corner", level="L2", corner="anterior_superior", points=[moved.tolist()])


def with_pixels(desk, change):
    dataset = pydicom.dcmread(path := desk.home / "images/sim0001.dcm")
    change(pixels := dataset.pixel_array, dataset)
    dataset.PixelData = pixels.tobytes()
    dataset.save_as(path)
    desk.predict()


def test_undo_takes_back_the_last_act_on_any_film_and_redo_makes_it_again(desk):
    def taken(action):
        name, told = desk.of("A. Reader").folder.take_back(action)  # as after a restart
        return name, told["said"]

    desk.edit("grade", desk.odd_id, cells={"L3_posterior": 2})
    desk.edit("note", text="a rib")
    desk.edit("accept")
    acts = [
        ("sim0001", "accepting the film"),
        ("sim0001", "the note"),
        (desk.odd_id, "grading L3 posterior as 2"),
    ]
    assert [taken("undo") for _ in acts] == [(id, f"Undid {act}") for id, act in acts]
    assert (
        not any(entry["reviewed"] for entry in desk.folder.films())
        and not desk.folder.view("sim0001")["note"]
    )
    assert [taken("redo") for _ in acts] == [(id, f"Redid {act}") for id, act in acts[::-1]]
    assert (view := desk.folder.view("sim0001"))["entry"]["done"] and view["note"] == "a rib"
    taken("undo")
    desk.edit("accept", desk.odd_id)
    with pytest.raises(InputError, match="nothing to redo"):
        taken("redo")


def test_removing_calcium_never_raises_a_cell_and_adding_never_lowers_one(desk):
    forward, short = with_streaks(desk, (5, 130, 36), (45, 60, 18))
    scan = desk.folder.scan("sim0001")
    both, alone = (score_film(scan.film(scan.automatic), mask).cells for mask in (forward | short, short))
    assert alone["L2_anterior"] > 0 == alone["L2_posterior"] < both["L2_posterior"]  # the line would move
    peak = max(desk.film()["deposits"], key=lambda one: one["length_mm"])["peak"]
    before = cells(desk.edit("reject", points=[peak]))
    assert before.tolist() == [both[cell] * cell.endswith("posterior") for cell in CELLS]
    random = np.random.default_rng(0)
    for _ in range(3):
        points = in_frame(desk, random.uniform(0, 130, 2), random.uniform(0, 38)).tolist()
        painted = cells(desk.edit("paint", points=points, radius=4))
        assert (painted >= before).all()
        assert ((before := cells(desk.edit("erase", points=points[:1], radius=40))) <= painted).all()


@pytest.mark.slow
def test_no_deposit_of_a_real_film_raises_a_cell_when_it_is_rejected(desk, real_data):
    from aortaknn import predict

    predict(None, real_data / "plaque/images/E07a.jpg", desk.out)
    before = cells(view := desk.folder.view("E07a"))
    assert len(view["film"]["deposits"]) > 3
    for deposit in view["film"]["deposits"]:
        assert (cells(desk.edit("reject", "E07a", points=[deposit["peak"]])) <= before).all()
        desk.edit("undo", "E07a")


def test_the_line_between_the_walls_stays_where_it_was_dragged(desk):
    with_streaks(desk, (45, 60, 8))
    assert desk.film()["deposits"][0]["wall"] == "posterior"
    before, to = desk.film()["guides"]["handles"], in_frame(desk, 70, -2).tolist()
    view = desk.edit("move_line", handle="middle", points=[to])
    assert (view["score"]["L2_posterior"], view["film"]["deposits"][0]["wall"]) == (0, "anterior")
    moved = view["film"]["guides"]["handles"]
    tilted = desk.edit("move_line", handle="top", points=[before["top"]])["film"]["guides"]["handles"]
    assert np.allclose(list(tilted.values()), list((moved | {"top": before["top"]}).values()), atol=0.3)
    desk.edit("shift_levels", toward="head")
    assert desk.edit("shift_levels", toward="foot")["film"]["guides"]["handles"] == tilted


def test_a_mark_and_a_grade_come_back_with_their_level_and_so_does_the_advice(desk):
    def advice(view):
        return dict(view["doubts"])["levels"]

    record = desk.folder.results.record("sim0001")
    record.score["flags"] = "levels"
    desk.folder.results.save(record)
    desk.edit("mark_level", level="L4")
    assert "U or D" in advice(desk.edit("grade", cells={"L4_anterior": 2}))
    view = desk.edit("shift_levels", toward="head")
    assert (view["film"]["unreadable"], view["graded"]) == ([], {})
    assert "U or D" not in advice(view)  # the finder counts these levels otherwise, so the flag is raised
    view = desk.edit("shift_levels", toward="foot")
    assert (view["film"]["unreadable"], view["graded"]) == (["L4"], {"L4_anterior": 2})


@pytest.mark.parametrize("streaks", [[], [(5, 15, 36)]], ids=["no deposit", "one"])
def test_a_film_that_was_called_clear_stays_clear_under_a_new_map(desk, streaks):
    with_streaks(desk, *streaks or [(0, 0, 90)])
    desk.edit("reject")
    view = nudge(desk)
    assert view["score"]["aac24"] == 0 and len(view["film"]["deposits"]) > 1 and "said" not in view


def test_the_reader_is_told_when_a_new_map_changes_the_score(desk):
    with_streaks(desk, (5, 10, 8))
    view = nudge(desk)
    assert view["score"]["aac24"] > 1 and view["said"].endswith(f"AAC-24 from 1 to {view['score']['aac24']}")


def test_a_note_is_kept_although_another_tab_has_changed_the_film(desk):
    seen = desk.folder.view("sim0001")["revision"]
    desk.edit("note", text="a rib")
    with pytest.raises(Outdated, match="Your note was saved"):
        desk.folder.edit("sim0001", seen, {"action": "note", "text": "a stent", "earlier": ""})
    assert desk.folder.view("sim0001")["note"] == "a rib; a stent"


def test_painted_calcium_has_no_probability(desk):
    peak = desk.film()["deposits"][0]["peak"]
    desk.edit("reject")
    view = desk.edit("paint", points=[peak], radius=6)
    (painted,) = (one for one in view["film"]["deposits"] if one["number"])
    assert (painted["peak"], painted["probability"], painted["votes"]) == (peak, None, None)
    assert len(desk.folder.pictures("sim0001", tuple(peak[::-1]))) == 1
    assert read_table(desk.out / "tables/deposits.csv").query("id == 'sim0001'")["probability"].isna().all()
    assert "sim0001" not in set(read_table(desk.out / "tables/explanations.csv")["id"])


def test_a_wall_that_is_off_the_film_is_shown_and_the_film_is_never_ok_without_a_score(desk):
    along, ahead = np.meshgrid(np.arange(70, 112, 0.2), np.arange(14, 60, 0.2))
    columns, rows = np.rint(in_frame(desk, along, ahead)).astype(int).T
    inside, outside = in_frame(desk, [90, 20], [25, 25])

    def padded(pixels, dataset):
        pixels[rows.min() : rows.max(), : columns.max()] = 7
        dataset.add_new("PixelPaddingValue", "US", 7)

    with_pixels(desk, padded)
    view = desk.edit("accept")
    assert "the aorta's wall is" in view["score"]["reason"] and "L3_anterior" in view["score"]["reason"]
    assert (desk.row()["aac24"], desk.row()["status"]) == (None, "failed") and view["entry"]["done"]
    (outline,) = view["film"]["causes"]["cut_off"]
    assert points_in_poly([inside, outside], outline).tolist() == [True, False]


def test_metal_is_shown_where_it_is(desk):
    clip, elsewhere = in_frame(desk, [60, 100], [15, 15])

    def clipped(pixels, dataset):
        is_negative = dataset.PhotometricInterpretation == "MONOCHROME1"
        pixels[stroke(np.array([clip - 10, clip + 10]), 3, pixels.shape)] = 0 if is_negative else 4095

    with_pixels(desk, clipped)
    (outline,) = desk.film()["causes"]["metal"]
    assert points_in_poly([clip, elsewhere], outline).tolist() == [True, False]


def test_predict_does_not_ask_for_a_look_at_a_film_that_was_accepted(desk):
    with_pixels(desk, lambda pixels, _: pixels[len(pixels) // 2 :].fill(0))
    assert "To check: sim0001" in summary(desk.predict(), desk.out)
    desk.grade("00000000")
    assert "sim0001" not in summary(desk.predict(), desk.out)
