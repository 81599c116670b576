import csv
import subprocess
import sys

import numpy as np
import pydicom
import pytest
from PIL import Image

from aortaknn._base.runtime import generator
from aortaknn.film import anterior_side
from aortaknn.simulate import cohort_rows, radiograph, simulate_film, write_film, write_sheet
from aortaknn.simulate.aorta import FURTHEST_REACH_MM, aortic_course, grow_aorta
from aortaknn.simulate.files import write_films
from aortaknn.simulate.plaque import ANGLES, OFFSETS, project
from aortaknn.simulate.radiograph import _BURDENS


@pytest.fixture(scope="module")
def third():
    return simulate_film(3, seed=0)


def test_sheet_holds_the_rows_and_needs_no_numpy_to_list_them(tmp_path):
    write_sheet(tmp_path / "samples.csv", 3)
    assert list(csv.DictReader((tmp_path / "samples.csv").read_text().splitlines())) == cohort_rows(3)
    assert cohort_rows(20)[:3] == cohort_rows(3)
    code = "import sys, aortaknn.simulate as s; s.cohort_rows(9); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_files_are_reproducible_and_hold_the_film(tmp_path):
    row, film = cohort_rows(6)[5], simulate_film(6, seed=0).film
    for folder in ("a", "b"):
        write_film(tmp_path / folder, 6, seed=0)
    for kind in ("image", "mask", "landmarks"):
        assert (tmp_path / "a" / row[kind]).read_bytes() == (tmp_path / "b" / row[kind]).read_bytes()

    dicom = pydicom.dcmread(tmp_path / "a" / row["image"])
    assert dicom.PhotometricInterpretation == "MONOCHROME1"
    np.testing.assert_array_equal(4095 - dicom.pixel_array, film.pixels)
    assert tuple(dicom.PixelSpacing) == film.spacing_mm
    assert "SIMULATED" in dicom.ImageType and dicom.SOPInstanceUID.is_valid
    assert not dicom.PatientName and not dicom.StudyDate
    with Image.open(tmp_path / "a" / row["mask"]) as mask:
        np.testing.assert_array_equal(np.asarray(mask) > 0, film.mask)
    corners = np.loadtxt(tmp_path / "a" / row["landmarks"], delimiter=",", skiprows=1, usecols=(2, 3))
    np.testing.assert_array_equal(corners.reshape(4, 4, 2), film.landmarks)


def test_films_written_together_are_those_written_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    write_films(tmp_path / "together", 2, seed=0)
    for number, row in enumerate(cohort_rows(2), 1):
        write_film(tmp_path / "alone", number, seed=0)
        for name in (row["image"], row["mask"], row["landmarks"]):
            assert (tmp_path / "together" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()


def test_another_seed_is_another_patient(third):
    other = simulate_film(3, seed=1).film
    assert other.spacing_mm != third.film.spacing_mm
    assert not np.allclose(other.landmarks, third.film.landmarks, atol=2)


def test_a_film_that_faces_right_has_its_calcium_in_front_of_the_spine(third):
    film, aorta = third.film, third.aorta
    assert film.anterior == anterior_side(film.landmarks) == "right"
    along, ahead = film.frame.to_frame(*np.nonzero(film.mask))
    from_axis = np.abs(ahead - np.interp(along, aorta.along_mm, aorta.axis_mm))
    radii = from_axis / np.interp(along, aorta.along_mm, aorta.radius_mm)
    assert radii.max() < 1.2 and np.median(radii) > 0.5


def test_calcium_is_brighter_where_the_mask_says(third):
    clear = simulate_film(3, seed=0, calcified=False)
    assert not clear.film.mask.any() and not clear.cells.any()
    added, film = third.film.pixels - clear.film.pixels, third.film
    assert added[film.mask].min() > 0
    # Thin plaque outside the mask shows too. Beside the aorta, only the scatter changes.
    beside = third.aorta.path_at(*film.frame.to_frame(*np.nonzero(film.region))) == 0
    assert added[film.mask].mean() > 10 * np.abs(added[film.region][beside]).mean()


def test_corners_err_without_moving_the_aorta(third, monkeypatch):
    monkeypatch.setattr(radiograph, "_LANDMARK_ERROR_MM", 3.0)
    other = simulate_film(3, seed=0)
    assert np.abs(other.film.landmarks - third.film.landmarks).max() > 5
    np.testing.assert_array_equal(other.film.pixels, third.film.pixels)
    axes = [each.film.frame.to_image(each.aorta.along_mm, each.aorta.axis_mm) for each in (third, other)]
    np.testing.assert_allclose(*axes, atol=0.5)


def test_an_even_shell_projects_to_its_closed_form():
    radius, thickness, slices = 10.0, 2.0, 20
    offset = OFFSETS * radius
    outer, inner = (2 * np.sqrt(np.maximum(r**2 - offset**2, 0)) for r in (radius, radius - thickness))
    shell = np.full((1, len(ANGLES)), thickness / slices)
    path = sum(project(shell, radius, (n + 0.5) * thickness / slices, 0.2) for n in range(slices))[0]
    assert np.abs(path - (outer - inner)).mean() < 0.2
    assert path.sum() == pytest.approx((outer - inner).sum(), rel=0.02)


def test_aortas_taper_and_lie_anywhere_from_the_spine_to_their_reach():
    rng, down = np.random.default_rng(0), np.linspace(0, 1, 150)
    axis, radius = np.moveaxis([aortic_course(down, FURTHEST_REACH_MM, rng) for _ in range(200)], 1, 0)
    assert 0.2 < ((axis - radius).min(axis=1) < 0).mean() < 0.7
    assert (axis + radius).max() == pytest.approx(FURTHEST_REACH_MM)
    assert (radius[:, :30].mean(axis=1) > radius[:, -30:].mean(axis=1)).mean() > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_scores_range_widely_and_aortas_wander(third, seed):
    frame = third.film.frame
    aortas = [grow_aorta(frame, burden, 0, generator(seed, n)) for n, burden in enumerate(_BURDENS)]
    scores = [aorta.cells(frame.level_edges_mm).sum() for aorta in aortas]
    assert min(scores[:4]) > 0 and min(scores) == 0 and max(scores) >= 15
    assert np.ptp([aorta.axis_mm.mean() for aorta in aortas]) > 4
