"""Which tool wrote a JSON file."""

from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.io.annotations import coco, geojson, labelme
from aortaknn.io.annotations.labels import Annotation
from aortaknn.io.belonging import Target
from aortaknn.io.documents import load_json

_READER_BY_KEY = {"shapes": labelme.read, "annotations": coco.read, "type": geojson.read}


def read(path: Path, target: Target) -> Annotation:
    document = load_json(path)
    if isinstance(document, list) and all(isinstance(item, dict) and "type" in item for item in document):
        document = {"type": "FeatureCollection", "features": document}  # QuPath can export a bare list
    for key, reader in _READER_BY_KEY.items():
        if key in document:
            return reader(document, target)
    raise InputError("this JSON is not labelme, COCO or GeoJSON.")
