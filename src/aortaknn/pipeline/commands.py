"""A rule's command line and resources."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from aortaknn._base.digests import digest
from aortaknn._base.versions import FITTING, Code
from aortaknn.pipeline.study import Study

Amount = float | Callable[[Any], float]  # a number, or a function of the rule's wildcards


def step(function: str, files: str = "", code: Code = FITTING) -> str:
    """The shell command of a rule that calls `aortaknn.MODULE:FUNCTION` with `params.settings` and `files`.

    It carries a digest of the `code` that decides its result, so a change there re-runs the rule. The
    arguments go by a pipe, because a large cohort's would pass the system's limit on a command line.
    """
    return (
        rf"printf '%s\0' {{params.settings:q}} {files} | {{sys.executable:q}} -m aortaknn.pipeline "
        f"{function} 2>&1 >>{{log:q}} | tee -a {{log:q}} >&2 # code {digest(code.versions())}"
    )


def arguments(settings: Mapping[str, Any], /, *keys: str, **more: Any) -> Callable[[Any], str]:
    """A rule's own slice of the settings, and `more`, whose values may be functions of the wildcards.

    It is a function because Snakemake would read braces in a plain string as wildcards.
    """

    def as_json(wildcards: Any) -> str:
        values = {name: value(wildcards) if callable(value) else value for name, value in more.items()}
        return json.dumps({key: settings[key] for key in keys} | values)

    return as_json


def refusal(study: Study, target: str) -> Callable[[Any], NoReturn]:
    """The input of a target that this study cannot make. It ends the run only if that is asked for."""
    if study.inputs.applies_model:
        why = "trains, and with the `model` setting nothing is trained. Remove that setting."
    else:
        why = "needs masks for at least two patients, on both sides of any split. Readings do not suffice."
    return lambda wildcards: sys.exit(f"error: The target `{target}` {why}")


def declarable(paths: Iterable[str]) -> list[str]:
    """Those that can be a rule's input. Snakemake reads braces as wildcards; fingerprints watch the rest."""
    return [path for path in paths if not {"{", "}"} & set(path)]


def memory_mb(amount: Amount) -> Callable[[Any, int], int]:
    """An estimate that doubles with each retry."""
    return lambda wildcards, attempt: math.ceil(_value(amount, wildcards)) * 2 ** (attempt - 1)


def minutes(seconds: Amount) -> Callable[[Any, int], int]:
    """Four times the measured seconds, and three minutes to start and compile; it doubles with each retry."""
    return lambda wildcards, attempt: math.ceil(3 + _value(seconds, wildcards) / 15) * 2 ** (attempt - 1)


def _value(amount: Amount, wildcards: Any) -> float:
    return amount(wildcards) if callable(amount) else amount
