"""The settings: defaults merged in, values coerced to the schema, and every mistake named."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from aortaknn._base.errors import InputError, unknown
from aortaknn._base.storage import StrPath

CONFIG_FORMAT = 2
_SPELT_OUT_IN_FORMAT_1 = {
    **{"channel": "luminance", "calcium_label": None, "region_label": None},
    **{"region_behind_mm": 3, "region_ahead_mm": 34, "min_deposit_mm2": 1, "category_cutoffs": [2, 6]},
}
_EXPECTED = {
    "folds": "leave-one-out, or a whole number of at least 2",
    "config_format": "a format that this aortaknn reads. Upgrade it",
}
_NOTHING = ("", "null", "none", "~")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def pipeline_root() -> Path:
    """The folder with the Snakefile: inside an installed wheel, or else the checkout."""
    package = Path(__file__).resolve().parent
    return package / "_pipeline" if (package / "_pipeline").is_dir() else package.parents[1]


def default_config_text() -> str:
    return (pipeline_root() / "config.yaml").read_text(encoding="utf-8")


def read_config(path: StrPath) -> dict[str, Any]:
    try:
        content = yaml.safe_load(Path(path).read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read as YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold lines of `key: value`.")
    return content or {}


def resolve(given: Mapping[str, Any]) -> dict[str, Any]:
    """All settings, in one canonical form: two ways of writing the same thing cause no re-run."""
    settings = _coerce(given, _schema(), "config")
    if problems := schema_problems(settings):
        raise InputError("\n".join(f"Config key {key!r}: {why}." for key, why in problems))
    settings["scales"] = sorted(set(settings["scales"]))
    settings["find_landmarks"] = settings["find_landmarks"] is not False
    if (cutoffs := settings["category_cutoffs"]) and cutoffs[0] >= cutoffs[1]:
        raise InputError("Config key 'category_cutoffs': give two rising scores, such as [2, 6].")
    for key in ("samples", "readings", "model", "outdir", "hubness_data"):
        settings[key] = settings[key] and os.path.expanduser(settings[key])  # noqa: PTH111 (it may not raise)
    if Path(settings["outdir"]).is_file():
        raise InputError(f"Config key 'outdir': {settings['outdir']} is a file. Name a folder.")
    if {"{", "}"} & set(settings["outdir"]):
        raise InputError(
            "Config key 'outdir': Snakemake reads braces as wildcards. Choose a name without them."
        )
    return settings


def stated(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a model carries and the user has given. The others are left to the model."""
    return {key: settings[key] for key in _SPELT_OUT_IN_FORMAT_1 if settings[key] is not None}


def upgraded(content: Mapping[str, Any]) -> dict[str, Any]:
    """A config file's settings. In format 1, which has no number, a default counted as not given.

    Only a file that spells them all out is taken for such a one: a user who types a few means them.
    """
    if "config_format" in content or not _SPELT_OUT_IN_FORMAT_1.keys() <= content.keys():
        return dict(content)
    return {
        **content,
        **{key: None for key, usual in _SPELT_OUT_IN_FORMAT_1.items() if content[key] == usual},
    }


def schema_problems(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """(key, why) for each value of the wrong type, or out of its range."""
    from jsonschema import Draft202012Validator

    problems = []
    for error in Draft202012Validator(_schema()).iter_errors(settings):
        key = ".".join(str(part) for part in error.path if isinstance(part, str))
        why = f"{error.instance!r} is not {_EXPECTED[key]}" if key in _EXPECTED else error.message
        problems.append((key, why))
    return problems


@cache
def _schema() -> dict[str, Any]:
    return yaml.safe_load((pipeline_root() / "workflow/schemas/config.schema.yaml").read_bytes())


def _coerce(value: Any, schema: Mapping[str, Any], key: str) -> Any:
    """`--config` gives text inside lists, a bare name for a list, and a number for `outdir=2024`.

    What cannot be coerced is left as it is, for validation to name.
    """
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    if "null" in kinds and str(value).strip().lower() in _NOTHING:
        return None
    if isinstance(value, str) and {"array", "object"} & set(kinds):
        with suppress(yaml.YAMLError):
            value = yaml.safe_load(value if value.lstrip().startswith(("[", "{")) else f"[{value}]")
    if "object" in kinds and isinstance(value, Mapping):
        known = schema["properties"]
        for name in value:
            if name not in known:
                raise unknown(f"{key} key", name, known)
        return {name: _coerce(value.get(name, rule["default"]), rule, name) for name, rule in known.items()}
    if "array" in kinds:
        return [
            _coerce(item, schema["items"], key)
            for item in (value if isinstance(value, list | tuple) else [value])
        ]
    if isinstance(value, Mapping | list | tuple):
        return value
    text = str(value).strip()
    if value is None:
        return None
    if "boolean" in kinds:
        return _TRUTHS.get(text.lower(), value)
    if {"integer", "number"} & set(kinds):
        try:
            number = float(text)
        except ValueError:
            return value
        if not math.isfinite(number):
            return text
        return int(number) if "integer" in kinds and number.is_integer() else number
    return str(value)
