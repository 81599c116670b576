"""Annotation tools' JSON and XML: refused before parsing if past the limits, and matched to their image.

A tool's masks and its landmarks are found by the same functions.
"""

import json
from pathlib import Path
from typing import Any

from aortaknn._base.errors import InputError
from aortaknn.io.belonging import Target
from aortaknn.io.guards import MAX_DOCUMENT_VALUES, MAX_TEXT_BYTES, check_limit


def load_json(path: Path) -> Any:
    try:
        return json.loads(_content(path, b",["))
    except json.JSONDecodeError as error:
        raise InputError(
            f"the JSON is truncated or damaged at line {error.lineno}. Export it again."
        ) from None


def load_xml(path: Path) -> Any:
    from defusedxml import ElementTree

    try:
        return ElementTree.fromstring(_content(path, b",<="))
    except ElementTree.ParseError as error:
        line = error.position[0]
        raise InputError(f"the XML is truncated or damaged at line {line}. Export it again.") from None


def _content(path: Path, value_marks: bytes) -> bytes:
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes")
    content = path.read_bytes()
    check_limit(sum(map(content.count, value_marks)), MAX_DOCUMENT_VALUES, "values")
    return content


def cvat_image(root: Any, target: Target) -> Any:
    """The element of a CVAT export that annotates the target."""
    images = root.findall("image")
    if root.tag != "annotations" or not images:
        raise InputError('this XML lists no CVAT images. Export as "CVAT for images 1.1".')
    image = images[target.find_among([image.get("name", "") for image in images])]
    target.check_size(image.get("height"), image.get("width"))
    return image


def coco_annotations(document: dict[str, Any], target: Target) -> list[dict[str, Any]]:
    """Those of a COCO file that are on the target."""
    images = document["images"]
    own = Path(target.path).name
    # Roboflow keeps the name from before the upload, which only its own copy of the film has lost.
    names = [
        one["file_name"]
        if one["file_name"] == own
        else (one.get("extra") or {}).get("name", one["file_name"])
        for one in images
    ]
    image = images[target.find_among(names)]
    target.check_size(image.get("height"), image.get("width"))
    return [item for item in document["annotations"] if str(item["image_id"]) == str(image["id"])]


def labelme_warnings(document: dict[str, Any], target: Target) -> tuple[str, ...]:
    target.check_size(document.get("imageHeight"), document.get("imageWidth"))
    return target.check_name(document.get("imagePath"))
