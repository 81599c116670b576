"""The films of a study, and the folds that hold its patients out."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from aortaknn._base.archives import is_file, size_of
from aortaknn._base.digests import fingerprint
from aortaknn._base.errors import InputError
from aortaknn.detector.bundled import REGION_AHEAD_MM
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.io import ReadOptions, file_token
from aortaknn.io.sheet import OwnColumns
from aortaknn.io.study import NOT_INDEPENDENT, mask_began_as_prediction
from aortaknn.pipeline.configuring import absurd_settings
from aortaknn.pipeline.folds import SPLIT, cross_validation, fixed_split
from aortaknn.pipeline.inputs import SIMULATED, Inputs
from aortaknn.scoring import CATEGORY_CUTOFFS, MIN_DEPOSIT_MM2
from aortaknn.scoring.conformal import FEWEST_PATIENTS
from aortaknn.scoring.grades import Reading
from aortaknn.settings import stated

_MANY_FOLDS = 40  # beyond this, leave-one-out is warned of
_USUAL_MEGAPIXELS = 10


class Study:
    """Everything is in the order of the ids, so the sheet's own order changes nothing.

    Films go by their token, the id as it stands in file names. A film that training learns from is
    `labelled` if it has a mask, and `graded` if it has a reading. With the `model` setting there are none.
    """

    def __init__(self, settings: Mapping[str, Any], config_files: Sequence[str] = ()) -> None:
        self.settings = settings
        self.inputs = inputs = Inputs(settings, config_files)
        self.simulated = settings["samples"] is None
        self.sheet = inputs.paths.get("samples", f"{SIMULATED}/samples.csv")
        self.faults = inputs.sheet.faults  # id → what is wrong with a row without a mask
        self.rows = {file_token(row.id): row for row in sorted(inputs.sheet.rows, key=lambda row: row.id)}
        sound = {film: row for film, row in self.rows.items() if row.id not in self.faults}
        self.labelled = [film for film, row in sound.items() if row.truth and not inputs.applies_model]
        self.graded = [film for film in sound if inputs.learns_from_readings and self.readings(film)]
        if inputs.has_experiment:  # the masks can train alone, so a reading without corners is only compared
            self.graded = [
                film for film in self.graded if sound[film].landmarks or settings["find_landmarks"]
            ]
        self.has_split = not inputs.applies_model and any(row.split for row in sound.values())
        self.mapped = [
            film for film, row in self.rows.items() if inputs.applies_model or row.split != "train"
        ]
        tested = [film for film in self.mapped if self.rows[film].split != "train"]
        self.evaluated = [film for film in tested if self.rows[film].truth]  # against a mask
        self.judged = [film for film in tested if self.rows[film].truth or self.readings(film)]
        self._fold_of_patient = self._assign_folds()
        if inputs.has_experiment:
            self._check_landmarks()

    def readings(self, film: str) -> list[Reading]:
        return self.inputs.readings.get(self.rows[film].id, [])

    @property
    def own_columns(self) -> dict[str, OwnColumns]:
        """The sheet's further columns, by id, for each film that is scored."""
        return {(id := self.rows[film].id): self.inputs.sheet.own_columns[id] for film in self.mapped}

    @cached_property
    def dependent_masks(self) -> list[str]:
        """The ids whose masks are measured against, though they began as our own prediction."""
        rows, own_columns = (self.rows[film] for film in self.evaluated), self.inputs.sheet.own_columns
        return [
            row.id
            for row in rows
            if not self.simulated and mask_began_as_prediction(row, own_columns[row.id])
        ]

    @property
    def note(self) -> str:
        """What every figure says of the data."""
        simulated = self.simulated or Path(self.sheet).resolve().parent.match(SIMULATED)
        return "; ".join(filter(None, ["Simulated images" if simulated else "", self.settings["data_note"]]))

    @property
    def accuracy_note(self) -> str:
        """What every figure of accuracy against the masks says."""
        return "; ".join(filter(None, [self.note, NOT_INDEPENDENT if self.dependent_masks else ""]))

    @property
    def compares_models(self) -> bool:
        """Whether the trained detector is held against the bundled one, on readings that it did not see."""
        return bool(self.graded and self.judged)

    @property
    def calibrating_films(self) -> list[str]:
        """The held-out films on which the model's interval is fitted: none, unless there are enough."""
        dependent = set(self.dependent_masks)
        films = [film for film in self.judged if self.readings(film) or self.rows[film].id not in dependent]
        return films if len(set(self.patients(films))) >= FEWEST_PATIENTS else []

    @property
    def training_facts(self) -> dict[str, Any] | None:
        """What the report says of training from readings."""
        facts = {"masks": len(self.labelled), "folds": SPLIT if self.has_split else self.settings["folds"]}
        facts["adjudicated"] = sum(
            any(one.adjudicates for one in self.readings(film)) for film in self.graded
        )
        return facts if self.graded else None

    @property
    def warnings(self) -> list[str]:
        taught = {*self.labelled, *self.graded}
        warnings = absurd_settings(self.settings) + self.inputs.warnings
        warnings += [
            f"Row {row.id!r} has split = train and no mask, so it is neither trained on nor scored."
            for film, row in self.rows.items()
            if self.has_split and row.split == "train" and film not in taught
        ]
        if self.settings["folds"] == "leave-one-out" and len(self._held_out) > _MANY_FOLDS:
            warnings.append(
                f"leave-one-out fits {len(self._held_out)} times and reads every film each time, so its cost "
                "is quadratic in the cohort's size. Use patient-grouped folds: --config folds=5"
            )
        return warnings

    @cached_property
    def folds(self) -> dict[str, list[str]]:
        """Fold → the labelled films that it holds out."""
        folds = defaultdict(list)
        for film in self.evaluated:
            folds[self.fold_of(film) or ""].append(film)
        return dict(sorted(folds.items()))

    def fold_of(self, film: str) -> str | None:
        """None for a patient without any truth, whom no fit sees."""
        return self._fold_of_patient.get(self.rows[film].patient, SPLIT if self.has_split else None)

    def held_out(self, fold: str) -> list[str]:
        """The patients whom the fold's fits may not see."""
        return self._held_out.get(fold, [])

    def patients(self, films: Sequence[str]) -> list[str]:
        return [self.rows[film].patient for film in films]

    @property
    def landmark_feature_sets(self) -> list[str]:
        return [name for name in self.settings["feature_sets"] if FEATURE_SETS[name].needs_landmarks]

    def needs_fallback(self, fold: str) -> bool:
        """Whether the fold maps a film that may have no spine frame."""
        may_lack_frame = self.settings["scale_unit"] == "px" or fold in self._folds_without_landmarks
        return may_lack_frame and self.inputs.has_experiment

    def files(self, film: str) -> list[str]:
        return self.rows[film].files

    def present_files(self, film: str) -> list[str]:
        """Those that a job can wait for. An unannotated film with a missing file fails in its own job.

        A zipped file is watched by its fingerprint alone.
        """
        return [path for path in self.files(film) if self.simulated or os.path.isfile(path)]  # noqa: PTH113

    @property
    def model_settings(self) -> dict[str, Any]:
        """Those that replace a model's own. A trained detector keeps the bundled one's band."""
        if self.inputs.applies_model:
            return stated(self.settings)
        usual = asdict(ReadOptions(region_ahead_mm=REGION_AHEAD_MM, scale_unit=self.settings["scale_unit"]))
        scoring = {"min_deposit_mm2": MIN_DEPOSIT_MM2, "category_cutoffs": list(CATEGORY_CUTOFFS)}
        return usual | scoring | stated(self.settings)

    def read_options(self, use: str) -> dict[str, Any]:
        """How films are read for the `detector`, or for the `experiment`, which has the paper's band."""
        band = {"region_ahead_mm": ReadOptions.region_ahead_mm} if use == "experiment" else {}
        given = self.model_settings | band | stated(self.settings)
        return {field.name: given[field.name] for field in fields(ReadOptions)}

    def megapixels(self, film: str) -> float:
        """A guess from the file's size, at four pixels a byte if it is small: retries cover the rest."""
        if self.simulated or not is_file(self.rows[film].image):
            return 0.5
        megabytes = size_of(Path(self.rows[film].image)) / 1e6
        return max(min(4 * megabytes, _USUAL_MEGAPIXELS), megabytes / 2)

    def searched_megapixels(self, film: str) -> float:
        """A detector on the strip searches a small grid, and the others every pixel of the region."""
        on_grid = self.rows[film].landmarks and FEATURE_SETS[self.settings["detector"]["feature_set"]].planes
        return 0.02 if on_grid else self.megapixels(film)

    def source(self, film: str) -> dict[str, Any]:
        """What a job needs to read a film, besides the options."""
        row = asdict(self.rows[film]) | {"split": None, "patient": None}
        return {
            "row": row,
            "find_landmarks": self.settings["find_landmarks"],
            "fingerprint": None if self.simulated else self.fingerprint([film]),
            "faults": self.faults.get(self.rows[film].id, []),
        }

    def fingerprint(self, films: Sequence[str] | None = None) -> str:
        """Of the films' files; by default, of all, and of the files that the settings name."""
        paths = [] if self.simulated else [path for film in films or self.rows for path in self.files(film)]
        return fingerprint(paths if films else [*self.inputs.paths.values(), *paths])

    def reference_points(self) -> int:
        films = len({*self.labelled, *self.graded})
        return int(min(self.settings["max_reference_points"], films * self.settings["points_per_image"]))

    @cached_property
    def _folds_without_landmarks(self) -> set[str | None]:
        return {self.fold_of(film) for film in self.mapped if not self.rows[film].landmarks}

    @cached_property
    def _held_out(self) -> dict[str, list[str]]:
        held_out = defaultdict(list)
        for patient, fold in sorted(self._fold_of_patient.items()):
            held_out[fold].append(patient)
        return dict(held_out)

    def _assign_folds(self) -> dict[str, str]:
        masked, graded = set(self.patients(self.labelled)), set(self.patients(self.graded))
        if self.inputs.applies_model:
            return {}
        if not self.has_split:
            return cross_validation(masked, graded, self.settings["folds"], self.settings["seed"])
        trained = {
            row.patient
            for row in map(self.rows.__getitem__, self.labelled + self.graded)
            if row.split == "train"
        }
        return fixed_split((masked | graded) - trained, trained & set(self.patients(self.mapped)))

    def _check_landmarks(self) -> None:
        bare = [repr(self.rows[film].id) for film in self.labelled if not self.rows[film].landmarks]
        for name in self.landmark_feature_sets:
            if bare and not self.settings["find_landmarks"]:
                raise InputError(
                    f"Config key 'feature_sets': {name} needs landmarks, and these rows have none: "
                    f"{', '.join(bare)}."
                )
