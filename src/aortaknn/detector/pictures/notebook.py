"""A picture as a Matplotlib figure."""

from io import BytesIO

from matplotlib.figure import Figure
from PIL import Image

_DPI = 100


class PictureFigure(Figure):
    """Unlike a plain figure, it shows itself in a notebook that has not imported pyplot."""

    @classmethod
    def of(cls, picture: Image.Image) -> "PictureFigure":
        figure = cls(figsize=(picture.width / _DPI, picture.height / _DPI), dpi=_DPI)
        axes = figure.add_axes((0, 0, 1, 1))
        axes.imshow(picture)
        axes.set_axis_off()
        return figure

    def _repr_png_(self) -> bytes:
        self.savefig(stream := BytesIO(), format="png")
        return stream.getvalue()
