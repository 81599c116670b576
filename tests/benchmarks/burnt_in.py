"""How often text that is burnt into real films is noticed, and how many of them are withheld without it.

python tests/benchmarks/burnt_in.py FOLDER_OF_FILMS [TRIALS_A_FILM]

The part that is taken to be shown, and into which the text goes, is the middle of each film.
"""

import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from aortaknn.io import read_radiograph
from aortaknn.io.burnt_in import shows_text

FACES = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "STIXGeneral", "cmss10")
TEXTS = ("ASHBY^MARGARET", "Okafor, Chidi", "H4471902", "1948-03-17", "LI WEI 11/07/51", "J. Smith 771204")


def middle(pixels):
    rows, columns = pixels.shape
    return slice(rows // 5, rows * 7 // 10), slice(columns // 8, columns * 7 // 8)


def with_text(pixels, random):
    """(the film with a line of text somewhere, how that was written)."""
    how = {
        "size": random.choice([10, 14, 20, 32, 56]),
        "ink": random.choice(["white", "black", "faint"]),
        "blur": random.choice([0, 0, 0.8]),
        "degrees": random.choice([0, 0, 0, 90, 180, 3]),
    }
    font = ImageFont.truetype(
        f"{matplotlib.get_data_path()}/fonts/ttf/{random.choice(FACES)}.ttf", how["size"]
    )
    words = random.choice(TEXTS)
    label = Image.new("L", (int(font.getlength(words)) + 8, 2 * how["size"]))
    ImageDraw.Draw(label).text((4, 4), words, 255, font)
    label = label.rotate(how["degrees"], Image.Resampling.BILINEAR, expand=True)
    cover = (
        np.asarray(label.filter(ImageFilter.GaussianBlur(float(how["blur"]))))[
            : len(pixels), : pixels.shape[1]
        ]
        / 255
    )
    top, left = (random.integers(room + 1) for room in np.subtract(pixels.shape, cover.shape))
    burnt = pixels.copy()
    under = burnt[top : top + cover.shape[0], left : left + cover.shape[1]]
    ink = {"white": pixels.max(), "black": pixels.min(), "faint": under + 0.2 * np.ptp(pixels)}[how["ink"]]
    how["contrast"] = np.average(abs(ink - under), weights=cover) / np.ptp(pixels)
    under += (ink - under) * cover
    return burnt, how


if __name__ == "__main__":
    random, trials, withheld = np.random.default_rng(2), [], []
    for path in (paths := sorted(Path(sys.argv[1]).iterdir())):
        if shows_text(pixels := read_radiograph(path).pixels, shown := middle(pixels)):
            withheld.append(path.stem)
            continue
        for _ in range(int(sys.argv[2]) if sys.argv[2:] else 4):
            burnt = pixels.copy()
            burnt[shown], how = with_text(pixels[shown], random)
            trials.append(how | {"noticed": shows_text(burnt, shown)})
    print(f"Withheld as they are: {len(withheld)} of {len(paths)}: {' '.join(withheld)}")
    table = pd.DataFrame(trials)
    table["contrast"] = pd.cut(table["contrast"], [0, 0.1, 0.25, 1])
    print(f"Text noticed: {table['noticed'].sum()} of {len(table)}")
    for column in ("size", "ink", "blur", "degrees", "contrast"):
        print(table.groupby(column)["noticed"].agg(["sum", "count"]))
