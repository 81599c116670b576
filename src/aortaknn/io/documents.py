"""JSON and XML documents, refused before parsing if they are past the limits."""

import json
from pathlib import Path
from typing import Any

from aortaknn._base.errors import InputError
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
