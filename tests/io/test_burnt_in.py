import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

from aortaknn.io.burnt_in import header_tells_of_text, shows_text

SHOWN = slice(120, 400), slice(40, 460)


def film(text="", place=(60, 200), size=16, ink=300):
    """Soft shadows and grain, over about a thousand greys."""
    random, label = np.random.default_rng(0), Image.new("L", (500, 500))
    ImageDraw.Draw(label).text(place, text, 255, ImageFont.load_default(size))
    shadows = gaussian_filter(random.normal(size=(500, 500)), 20)
    return 200 * shadows / shadows.std() + random.normal(0, 10, (500, 500)) + ink * (np.asarray(label) / 255)


@pytest.mark.parametrize("size", [11, 20, 36])
@pytest.mark.parametrize(("text", "ink"), [("Ashby, M", 300), ("11/07/1951", -300), ("H4471902", 60_000)])
def test_text_is_seen_whichever_way_it_lies(text, ink, size):
    pixels = film(text, (130, 200), size, ink)
    assert shows_text(pixels, SHOWN) and shows_text(np.rot90(pixels), SHOWN)


def test_a_marker_counts_only_in_the_part_that_is_shown():
    assert shows_text(film("SUPINE"), SHOWN) and not shows_text(film("SUPINE", (5, 5)), SHOWN)
    assert shows_text(film("ASHBY MARGARET", (5, 5)), SHOWN)


def test_grain_a_side_marker_and_a_blank_are_no_text():
    assert not any(shows_text(pixels, SHOWN) for pixels in (film(), film("R"), np.zeros((500, 500))))


@pytest.mark.parametrize(
    ("tags", "tells"),
    [
        ({}, False),
        ({"BurnedInAnnotation": "YES"}, True),
        ({"ConversionType": "DF"}, True),
        ({"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}, True),
        ({"ConversionType": "DF", "BurnedInAnnotation": "NO"}, False),
    ],
)
def test_a_header_tells_of_text(tmp_path, tags, tells):
    dataset = pydicom.Dataset()
    dataset.update({"SOPClassUID": pydicom.uid.SecondaryCaptureImageStorage, **tags})
    dataset.set_pixel_data(np.zeros((8, 8), np.uint8), "MONOCHROME2", 8)
    dataset.save_as(tmp_path / "film", enforce_file_format=True)
    assert header_tells_of_text(str(tmp_path / "film")) == tells
