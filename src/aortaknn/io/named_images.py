"""How each tool's file names its images. Its masks and its landmarks are found by the same functions."""

from pathlib import Path
from typing import Any

from aortaknn._base.errors import InputError
from aortaknn.io.belonging import Target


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
