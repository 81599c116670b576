"""The files that the settings name, and what kind of study they make."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aortaknn._base.digests import checksums
from aortaknn._base.errors import InputError
from aortaknn.evaluation.entries import Codes
from aortaknn.evaluation.readings import Readings, alike_readers, matched, merged, parse_readings, required
from aortaknn.io import SheetRow
from aortaknn.io.names import folded, same_films
from aortaknn.io.patients import CODE, all_named, combined, header_patients, unknown_warnings
from aortaknn.io.sheet import FILE_COLUMNS, Sheet, parse_sheet
from aortaknn.io.study import missing_files, study_problems
from aortaknn.results.grouping import spelt_column
from aortaknn.scoring.grades import Reading
from aortaknn.settings import read_config
from aortaknn.simulate import cohort_rows

SIMULATED = "data/simulated"
BUNDLED_MODEL = "bundled"  # as the `model` setting
_LEARNS_FROM_READINGS = "learnt"  # the feature set

_OTHER_WAYS = "Or give readers' grades with the `readings` setting, or train nothing with `model: bundled`."


class Inputs:
    """A relative path is looked for in the working folder, and beside those `config_files` that name it."""

    def __init__(self, settings: Mapping[str, Any], config_files: Sequence[str]) -> None:
        self.paths = {
            key: _find(key, settings[key], config_files)
            for key in ("samples", "readings", "model")
            if settings[key] is not None and (key, settings[key]) != ("model", BUNDLED_MODEL)
        }
        if "model" in self.paths and not Path(self.paths["model"]).is_file():
            raise InputError(
                f"Config key 'model': {self.paths['model']}: no such file. Name a model, or write bundled."
            )
        self.model_files = [path for key, path in self.paths.items() if key == "model"]
        self.checksums = checksums(self.paths[key] for key in ("samples", "readings") if key in self.paths)
        self.applies_model = settings["model"] is not None
        self.warnings: list[str] = []
        self.sheet = (
            self._read_sheet() if "samples" in self.paths else _simulated(settings["simulated_images"])
        )

        self.by = spelt_column(settings["by"], self.sheet.own_columns.values(), "Config key 'by'")

        self._missing = Codes(settings["missing"])
        tables = [
            required(parse_readings(Path(path), self._missing))
            for key, path in self.paths.items()
            if key == "readings"
        ]
        for table in tables:
            self._take_patients(table)
        if not self.applies_model:  # even a film without any truth is held out with its patient
            self._name_patients(self._header_patients(self.sheet.sound_rows), in_scores=False)

        # Chen et al.'s experiment needs masks of enough patients.
        self.has_experiment = not self.applies_model and not study_problems(self.sheet.sound_rows)
        self.readings = self._read_readings(tables)
        if self.applies_model:  # only the intervals go by patient
            judged = [row for row in self.sheet.rows if row.truth or row.id in self.readings]
            self._name_patients(self._header_patients(judged), in_scores=False)
        can_learn = settings["detector"]["feature_set"] == _LEARNS_FROM_READINGS
        self.learns_from_readings = bool(self.readings) and can_learn and not self.applies_model
        if not (self.has_experiment or self.applies_model):
            self._check_truth()

    def _read_sheet(self) -> Sheet:
        """A fault in a row without a mask is left to fail that film alone."""
        sheet = parse_sheet(Path(self.paths["samples"]))
        annotated = [row for row in sheet.rows if row.truth]
        if sheet.in_doubt or any(row.id in sheet.faults for row in annotated):
            raise InputError("\n".join(sheet.complaints))
        if problems := missing_files(annotated):
            raise InputError("\n".join([f"{self.paths['samples']}:", *problems]))
        return sheet

    def _take_patients(self, table: Readings) -> None:
        """The readings may name the patients that the sheet does not. Folds must keep them together."""
        films = same_films(table.ids, (row.id for row in self.sheet.rows))
        named = {films[id]: patient for id, patient in table.patients.items() if id in films}
        own = self.sheet.patients
        names = {code: named[id] for id, code in own.items() if id in named and CODE.fullmatch(code)}
        for id, patient in own.items():  # `init`'s codes give way to names, if each has only one
            if id in named and folded(named[id]) != folded(names.get(patient, patient)):
                raise InputError(
                    f"{table.path}: {id!r} is of patient {named[id]!r} here, and of {patient!r} in the "
                    "sheet. Make them agree, or remove the column here."
                )
        self._name_patients(combined(own, named))

    def _header_patients(self, rows: Sequence[SheetRow]) -> dict[str, str]:
        """Nothing if the tables name them, or if each film is another person's and so can go by its id."""
        if all_named([row.id for row in rows], self.sheet.patients):
            return {}
        patients, unknown = header_patients({row.id: row.image for row in rows})
        self.warnings += unknown_warnings(unknown) if patients else []
        return patients if len(set(patients.values())) < len(patients) else {}

    def _name_patients(self, patients: Mapping[str, str], in_scores: bool = True) -> None:
        self.sheet.rows = [replace(row, patient=patients.get(row.id, row.patient)) for row in self.sheet.rows]
        for id, patient in patients.items() if in_scores else ():
            if ("patient", patient) not in (columns := self.sheet.own_columns[id]):
                columns[:] = [("patient", patient), *(cell for cell in columns if cell[0] != "patient")]

    def _read_readings(self, tables: list[Readings]) -> dict[str, list[Reading]]:
        """By id. The sheet's own grades stop only a study that cannot do without them."""
        sheet = self.paths.get("samples")
        if sheet and not (tables and tables[0].path.samefile(sheet)):
            tables.append(own := parse_readings(Path(sheet), self._missing))
            if own.faults and not (self.has_experiment or self.applies_model or "readings" in self.paths):
                required(own)
            self.warnings += [f"{fault} These grades are not used." for fault in own.faults]
        ids, kept = [row.id for row in self.sheet.rows], []
        for table in tables:
            sound, warnings = matched(table, ids)
            if table.sound and not sound:
                raise InputError(warnings[0])
            kept.append(replace(table, sound=sound))
            self.warnings += warnings
        by_film, readings = defaultdict(list), merged(kept)
        self.warnings += alike_readers(readings)
        for one in sorted(readings, key=lambda one: (one.id, one.reader)):
            by_film[one.id].append(one)
        return dict(by_film)

    def _check_truth(self) -> None:
        if self.readings and not self.learns_from_readings:
            raise InputError(
                "Config key 'detector': training from readings starts from the bundled model. "
                f"Set its feature_set to {_LEARNS_FROM_READINGS}."
            )
        if problems := study_problems(self.sheet.sound_rows, self.readings):
            has_masks = self.readings or sum(bool(row.truth) for row in self.sheet.rows) > 1
            raise InputError(
                "\n".join([f"{self.paths['samples']}:", *problems, *([] if has_masks else [_OTHER_WAYS])])
            )


def _find(key: str, path: str, config_files: Sequence[str]) -> str:
    naming = [Path(file) for file in config_files if read_config(file).get(key) == path]
    places = [Path(path), *(file.parent / path for file in naming)]
    found = {place.resolve(): place for place in reversed(places) if place.exists()}
    if len(found) > 1:
        raise InputError(
            f"Config key {key!r}: {path} could be {' or '.join(map(str, found))}. Give its full path."
        )
    return str(next(iter(found.values()), path))


def _simulated(count: int) -> Sheet:
    rows: list[dict[str, Any]] = [
        row | {column: f"{SIMULATED}/{row[column]}" for column in FILE_COLUMNS if column in row}
        for row in cohort_rows(count)
    ]
    return Sheet(
        [SheetRow(**row) for row in rows],
        own_columns={row["id"]: [("patient", row["patient"])] for row in rows},
    )
