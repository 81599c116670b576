"""One film's result as a picture. It is drawn for every film predicted, so Matplotlib is not imported."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw
from scipy import ndimage

from aortaknn.detector.pictures.raster import (
    ANNOTATION,
    CORNER,
    DEPOSIT,
    FAINT,
    INK,
    PAPER,
    badge,
    font,
    tinted,
    write,
)
from aortaknn.detector.upright import turned_score
from aortaknn.film import VERTEBRAE, Film, SpineFrame, bounding_window
from aortaknn.film.turning import turned_image
from aortaknn.scoring import WALLS, FilmScore

_PANEL = 620, 600  # the most that a panel may be tall and wide, in pixels
_MARGIN, _HEADER, _FOOTER, _NARROWEST = 12, 58, 52, 620
_FINE = 2  # lines are drawn this much larger and then shrunk, which antialiases them
_CONTEXT_MM = 16.0
_WHOLE_FILM = 400, 230  # the most that its view may be tall and wide
_SCALE_BAR_MM = 20
_PANELS_KEY = "aortaknn panels"  # in the picture's `info`
_MOST_NUMBERS = 30  # the largest deposits are numbered; more would hide the film


def draw_overlay(
    film: Film,
    probability: np.ndarray,
    score: FilmScore,
    note: str = "",
    flags: Sequence[str] = (),
    score_range: tuple[int | None, int | None] = (None, None),
    whole_film: bool = True,
) -> Image.Image:
    """The plain film beside the film with its map, deposits and AAC-24 cells.

    Probability runs from orange to yellow, and the annotation is outlined in blue. Lines part the levels, and
    dashes the walls. Each cell's grade stands on its own wall's side, and `?` marks an unreadable cell.
    Deposits are numbered from head to foot, and the largest 30 are labelled where there is room.
    The film is shown upright. A small view of the `whole_film` names the levels, so that they can be counted
    from the sacrum. It shows any text that is burnt into the film's margins.
    """
    changes = _changes(film)
    probability, score = turned_image(probability, film.turns), turned_score(score, film.turns)
    film = film.upright()
    view = _View(film)
    grey = _windowed(view.resample(film.pixels), view.resample(film.region) > 0)
    marked = tinted(grey, view.resample(probability))
    if film.mask is not None:
        _outline(marked, view.resample(film.mask, _FINE), ANNOTATION)
    _draw_geometry(marked, view, film, score)
    _label(marked, view, film, score)

    width, height = view.size
    small = _whole_film(film, view) if whole_film and film.landmarks is not None else None
    beside, tallest = (small.width + _MARGIN, max(small.height, height)) if small else (0, height)
    used = 2 * width + _MARGIN + beside
    page = Image.new("RGB", (max(used + 2 * _MARGIN, _NARROWEST), _HEADER + tallest + _FOOTER), PAPER)
    plain = Image.fromarray(grey).convert("RGB")
    if film.landmarks is not None and film.origins.landmarks == "found":
        _draw_corners(plain, view, film.landmarks)
    if film.landmarks is not None:
        _name_sides(plain, film.anterior)
    ImageDraw.Draw(plain).text((6, 6), changes, INK, font(12), stroke_width=2, stroke_fill=PAPER)
    if view.pixel_mm:
        _draw_scale_bar(plain, view.pixel_mm, is_estimated=film.origins.spacing == "estimated")
    left = (page.width - used) // 2
    right = left + 2 * width + _MARGIN
    page.paste(plain, (left, _HEADER))
    page.paste(marked, (right - width, _HEADER))
    if small:
        page.paste(small, (right + _MARGIN, _HEADER))
    if view.pixel_mm:
        page.info[_PANELS_KEY] = f"{left} {_HEADER} {right} {_HEADER + height} {view.pixel_mm:.4f}"
    _write_header(page, score, note, flags, score_range)
    _write_legend(page, film, score)
    return page


def panels_of(overlay: Image.Image) -> tuple[Image.Image, float] | None:
    """(an overlay's two panels alone, their pixel size in mm), if it has a scale."""
    if _PANELS_KEY not in overlay.info:
        return None
    left, top, right, bottom, pixel_mm = map(float, overlay.info[_PANELS_KEY].split())
    return overlay.crop((left, top, right, bottom)), pixel_mm


def _changes(film: Film) -> str:
    """How the picture differs from the file."""
    turned = [f"Turned {90 * film.turns}° clockwise"] if film.turns else []
    return "\n".join(turned + ["Inverted"] * film.inverted)


class _View:
    """The part of the film that is shown, with square pixels."""

    def __init__(self, film: Film) -> None:
        spacing = np.array(film.spacing_mm or (1.0, 1.0))
        corners = np.array([(edge.start, edge.stop) for edge in bounding_window(film.region)]).T
        if film.landmarks is not None:
            corners = np.vstack([corners, film.landmarks.reshape(-1, 2)[:, ::-1]])
        context = _CONTEXT_MM / spacing * (0.4, 1) if film.spacing_mm else 0.1 * np.ptp(corners, axis=0)
        self._start = np.maximum(corners.min(axis=0) - context, 0).astype(int)
        self._stop = np.minimum(corners.max(axis=0) + context, film.region.shape).astype(int)
        extent = (self._stop - self._start) * spacing
        shape = np.maximum(np.round(extent * (_PANEL / extent).min()), 1)
        self._zoom = shape / (self._stop - self._start)
        self.size = int(shape[1]), int(shape[0])
        self.pixel_mm = float(extent[0] / shape[0]) if film.spacing_mm else None
        self.window = np.array([self._start, self._stop])  # two (row, column) in the film

    def resample(self, image: np.ndarray, fine: int = 1) -> np.ndarray:
        crop = Image.fromarray(image[tuple(map(slice, self._start, self._stop))].astype(np.float32))
        return np.asarray(crop.resize((self.size[0] * fine, self.size[1] * fine), Image.Resampling.BILINEAR))

    def place(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """The film's pixel coordinates → (x, y) in the panel."""
        return ((np.stack([rows, columns], axis=-1) + 0.5 - self._start) * self._zoom)[..., ::-1]


def _windowed(pixels: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Grey levels are spent on the region, and run out softly beyond its range."""
    low, high = np.percentile(pixels[region] if region.any() else pixels, [0.5, 99.5])
    return (127.5 + 127.5 * np.tanh(1.9 * (pixels - low) / ((high - low) or 1) - 1)).astype(np.uint8)


def _whole_film(film: Film, view: _View) -> Image.Image:
    """With the panels' part of it framed."""
    assert film.landmarks is not None
    extent = np.multiply(film.pixels.shape, film.spacing_mm or 1.0)
    height, width = np.maximum(np.round(extent * (_WHOLE_FILM / extent).min()), 1).astype(int).tolist()
    whole = Image.fromarray(film.pixels.astype(np.float32, copy=False))
    pixels = np.asarray(whole.resize((width, height), Image.Resampling.BOX))
    zoom = np.divide((width, height), whole.size)
    # Grey levels are spent on the spine from L1 down, where the sacrum must be seen.
    corners = film.landmarks.reshape(-1, 2) * zoom
    (left, top), (right, _) = np.maximum([corners.min(axis=0), corners.max(axis=0)], 0).astype(int)
    spine = np.zeros(pixels.shape, bool)
    spine[top:, left : right + 1] = True
    small = Image.fromarray(_windowed(pixels, spine)).convert("RGB")
    pen = ImageDraw.Draw(small)
    pen.rectangle((view.window[:, ::-1] * zoom).ravel().tolist(), outline=FAINT)
    for level, middle in zip(VERTEBRAE, (film.landmarks.mean(axis=1) * zoom).tolist(), strict=True):
        pen.text(middle, level, INK, font(11), "mm", stroke_width=1, stroke_fill=PAPER)
    return small


def _draw_scale_bar(panel: Image.Image, pixel_mm: float, is_estimated: bool) -> None:
    pen, middle, half = ImageDraw.Draw(panel), panel.width / 2, _SCALE_BAR_MM / pixel_mm / 2
    y, text = panel.height - 9, f"{'about ' * is_estimated}{_SCALE_BAR_MM} mm"
    pen.rectangle((middle - half - 1, y - 2, middle + half, y + 2), INK, PAPER)
    pen.text((middle, y - 6), text, INK, font(11), "ms", stroke_width=2, stroke_fill=PAPER)


def _outline(panel: Image.Image, fine_mask: np.ndarray, colour: tuple[int, int, int]) -> None:
    inside = fine_mask > 0.35
    rim = ndimage.maximum_filter(inside, 2 * _FINE + 1) & ~inside
    panel.paste(colour, mask=Image.fromarray(rim.astype(np.uint8) * 255).reduce(_FINE))


def _draw_geometry(panel: Image.Image, view: _View, film: Film, score: FilmScore) -> None:
    """The level lines, and dashes between the walls; without them, the region's outline."""
    if film.frame is None or score.line is None:
        _outline(panel, view.resample(film.region, _FINE), FAINT)
        return
    edges = film.frame.level_edges_mm
    dashes = np.arange(0, edges[-1] - 2, 4)[:, None] + (0, 2)
    strokes = [
        *view.place(*film.frame.to_image(edges[:, None], np.array([-12, score.line.middle_mm + 27]))),
        *view.place(*film.frame.to_image(dashes, score.line.ahead_mm(dashes))),
    ]
    ink = Image.new("L", (panel.width * _FINE, panel.height * _FINE))
    pen = ImageDraw.Draw(ink)
    for stroke in strokes:
        pen.line((stroke * _FINE).ravel().tolist(), fill=200, width=_FINE + 1)
    lines = ink.reduce(_FINE)
    panel.paste(PAPER, (1, 1), lines.point(lambda opacity: opacity // 2))  # a shadow, for white bone
    panel.paste(INK, mask=lines)


def _draw_corners(panel: Image.Image, view: _View, landmarks: np.ndarray) -> None:
    """As rings, which leave the bone's own corner in sight."""
    pen = ImageDraw.Draw(panel)
    for x, y in view.place(landmarks[..., 1], landmarks[..., 0]).reshape(-1, 2).tolist():
        pen.circle((x, y), 4, outline=CORNER, width=2)


def _name_sides(panel: Image.Image, anterior: str) -> None:
    pen, bottom = ImageDraw.Draw(panel), panel.height - 6
    left, right = ("Belly", "Back") if anterior == "left" else ("Back", "Belly")
    pen.text((6, bottom), left, INK, font(12), "ls", stroke_width=2, stroke_fill=PAPER)
    pen.text((panel.width - 6, bottom), right, INK, font(12), "rs", stroke_width=2, stroke_fill=PAPER)


def _label(panel: Image.Image, view: _View, film: Film, score: FilmScore) -> None:
    pen = ImageDraw.Draw(panel)
    forward = 1 if film.anterior == "right" else -1
    taken: list[np.ndarray] = []
    for deposit in sorted(score.deposits, key=lambda deposit: -deposit.pixels)[:_MOST_NUMBERS]:
        inward = -forward if deposit.wall == "anterior" else forward
        spot = view.place(*deposit.peak) + np.array([17 * inward, 0])
        if all((np.abs(spot - other) > (17, 12)).any() for other in taken):
            taken.append(spot)
            text = str(deposit.number)
            pen.text(tuple(spot), text, DEPOSIT, font(11), "mm", stroke_width=1, stroke_fill=PAPER)
    if film.frame is not None and score.line is not None:
        _label_cells(panel, view, film.frame, score, score.line.middle_mm + 23)


def _label_cells(
    panel: Image.Image, view: _View, frame: SpineFrame, score: FilmScore, front_mm: float
) -> None:
    """Each wall's grade stands on its own side of the aorta, and the level's name on the vertebra."""
    pen = ImageDraw.Draw(panel)
    middles = (frame.level_edges_mm[:-1] + frame.level_edges_mm[1:]) / 2
    spots = view.place(*frame.to_image(middles[:, None], np.array([-22, front_mm, -8])))
    spots = np.clip(spots, 13, np.array(panel.size) - 13)
    for level, (vertebra, *walls) in zip(VERTEBRAE, spots.tolist(), strict=True):
        pen.text(vertebra, level, INK, font(15), "mm", stroke_width=2, stroke_fill=PAPER)
        for wall, (x, y) in zip(WALLS, walls, strict=True):
            grade = score.cells[f"{level}_{wall}"]
            badge(pen, x, y, "?" if grade is None else str(grade), 11)


def _write_header(
    page: Image.Image,
    score: FilmScore,
    note: str,
    flags: Sequence[str],
    score_range: tuple[int | None, int | None],
) -> None:
    pen, row, room = ImageDraw.Draw(page), score.as_row(), page.width - 2 * _MARGIN
    low, high = score_range
    facts = [
        f"AAC-24: {score.aac24} ({score.category}{'' if low == high else f'; range {low}-{high}'})",
        f"AAC-8: {score.aac8}",
    ]
    if score.aac24 is None:
        facts = [f"No AAC-24: {'the walls marked ? cannot be seen' if score.line else score.reason}"]
    area = "" if row["area_mm2"] is None else f", {row['area_mm2']:.0f} mm²"
    facts.append(f"{row['deposits']} deposit{'' if row['deposits'] == 1 else 's'}{area}")
    if flags:
        facts.append(f"Check: {', '.join(flags)}")
    taken = write(pen, (page.width - _MARGIN, 26), note, FAINT, 12, room / 2, "rs")
    write(pen, (_MARGIN, 26), score.id, INK, 17, room - taken - 16, "ls")
    write(pen, (_MARGIN, 47), " · ".join(facts), INK, 13, room, "ls")


def _write_legend(page: Image.Image, film: Film, score: FilmScore) -> None:
    pen, small = ImageDraw.Draw(page), font(11)
    upper, lower = page.height - 35, page.height - 15
    middle, right = _MARGIN + 215, _MARGIN + 385
    pen.text((_MARGIN, upper), "Probability  0", FAINT, small, "lm")
    page.paste(
        tinted(np.full((10, 90), 90, np.uint8), np.tile(np.linspace(0, 1, 90), (10, 1))), (94, upper - 5)
    )
    pen.text((189, upper), "1", FAINT, small, "lm")
    pen.text((middle + 8, upper), "1", DEPOSIT, small, "mm")
    pen.text((middle + 24, upper), "Deposit number", FAINT, small, "lm")
    if film.mask is not None:
        pen.rounded_rectangle((right, upper - 4, right + 16, upper + 4), 3, outline=ANNOTATION)
        pen.text((right + 24, upper), "Annotation", FAINT, small, "lm")
    if film.origins.landmarks == "found":
        pen.circle((right + 8, lower), 4, outline=CORNER, width=2)
        pen.text((right + 24, lower), "Corner, found automatically", FAINT, small, "lm")
    if score.line is not None:
        badge(pen, _MARGIN + 7, lower, "2", 7)
        pen.text((_MARGIN + 22, lower), "Grade of the nearer wall, 0-3", FAINT, small, "lm")
        for start in (middle, middle + 10):
            pen.line((start, lower, start + 6, lower), INK)
        pen.text((middle + 24, lower), "Between the walls", FAINT, small, "lm")
