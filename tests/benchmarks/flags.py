"""How many films stop being `ok` when they are spoilt, and how the score moves when corners are found."""

from collections import Counter
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from cohort import films_of, parser

from aortaknn import predict
from aortaknn._base.storage import write_text
from aortaknn.io.landmarks import write_landmarks


def with_pixels(change):
    return lambda film, _other, _random: replace(film, pixels=change(film.pixels))


def with_spacing(factor):
    return lambda film, _other, _random: replace(film, spacing_mm=tuple(np.multiply(film.spacing_mm, factor)))


def shrunk(film, _other, _random):
    middle = film.landmarks.mean(axis=(0, 1))
    return replace(film, landmarks=middle + 0.75 * (film.landmarks - middle))


def one_corner_off(film, _other, random):
    landmarks, angle = film.landmarks.copy(), random.uniform(0, 2 * np.pi)
    landmarks[tuple(random.integers(4, size=2))] += (
        20 * np.array([np.cos(angle), np.sin(angle)]) / film.spacing_mm[::-1]
    )
    return replace(film, landmarks=landmarks)


def a_level_too_high(film, _other, _random):
    return replace(film, landmarks=np.r_[[2 * film.landmarks[0] - film.landmarks[1]], film.landmarks[:3]])


SPOILT = {
    "mirrored": with_pixels(np.fliplr),
    "upside down": with_pixels(np.flipud),
    "another film's corners": lambda film, other, _random: replace(film, landmarks=other.landmarks),
    "corners scaled by 0.75": shrunk,
    "a corner 20 mm off": one_corner_off,
    "pixel size halved": with_spacing(0.5),
    "pixel size doubled": with_spacing(2),
    "noise": lambda film, _other, random: replace(film, pixels=random.random(film.pixels.shape, np.float32)),
    "blank": with_pixels(np.zeros_like),
    "a level too high": a_level_too_high,
}


def scored(films, corners=True):
    """Id → its row from `predict`. A film that failed has none."""
    with TemporaryDirectory() as folder:
        lines = ["id,image,landmarks,spacing_mm"]
        for number, film in enumerate(films):
            tifffile.imwrite(f"{folder}/{number}.tif", film.pixels)
            write_landmarks(f"{folder}/{number}.csv", film.landmarks)
            given = f"{number}.csv,{film.spacing_mm[0]}x{film.spacing_mm[1]}" if corners else ","
            lines.append(f"{number},{number}.tif,{given}")
        write_text(f"{folder}/sheet.csv", "\n".join(lines))
        return {
            films[int(row["id"])].id: row
            for row in predict(None, f"{folder}/sheet.csv", f"{folder}/out").scores
        }


def main():
    films, patients = zip(*films_of(parser(__doc__).parse_args().samples), strict=True)
    given, found = scored(films), scored(films, corners=False)
    pairs = [(row["aac24"], found.get(id, {}).get("aac24")) for id, row in given.items()]
    near = sum(None not in pair and abs(pair[0] - pair[1]) <= 2 for pair in pairs)
    print(f"AAC-24 from found corners is within 2 of that from the given: {near} of {len(films)}")
    sound = [place for place, film in enumerate(films) if given.get(film.id, {}).get("status") == "ok"]
    print(
        f"ok with the given corners: {len(sound)} of {len(films)}",
        dict(Counter(row["flags"] for row in given.values())),
    )

    random = np.random.default_rng(0)
    others = [
        random.choice([film for film, whose in zip(films, patients, strict=True) if whose != patients[place]])
        for place in sound
    ]
    for name, spoil in SPOILT.items():
        rows = scored(
            [spoil(films[place], other, random) for place, other in zip(sound, others, strict=True)]
        )
        caught = len(sound) - sum(row["status"] == "ok" for row in rows.values())
        flags = Counter(flag for row in rows.values() for flag in row["flags"].split(";") if flag)
        print(
            f"{name}: {caught} of {len(sound)} are no longer ok; {len(sound) - len(rows)} failed",
            dict(flags),
            flush=True,
        )


if __name__ == "__main__":
    main()
