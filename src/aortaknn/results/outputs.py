"""The name of every output, for the rules that declare it, the code that writes it and the report."""

from pathlib import Path

from aortaknn._base.storage import StrPath

FIGURE_SUFFIXES = ("pdf", "svg", "png", "csv")  # the last holds the figure's numbers


def figure_files(*stems: Path) -> list[Path]:
    return [Path(f"{stem}.{suffix}") for stem in stems for suffix in FIGURE_SUFFIXES]


class Outputs:
    """The files under one folder of results. A figure is named by its stem, and a film by its token."""

    def __init__(self, root: StrPath) -> None:
        self.root = root = Path(root)
        self.work, self.logs = work, _ = root / "work", root / "logs"
        tables, figures, provenance = root / "tables", root / "figures", root / "provenance"

        self.report = root / "report.html"
        self.model = root / "model.npz"
        self.rejected_model = root / "model_trained.npz"  # if the bundled one was better
        self.outdated = root / "outdated"  # where results go that nothing has replaced

        self.private = root / "private"  # all that a header says of who and when
        self.register, self.key = self.private / "register.json", self.private / "key.csv"
        self.export_codes, self.export_key = self.private / "export.json", self.private / "export_key.csv"
        self.removal = self.private / "removal.json"  # only until it is finished
        self.copy_receipt = root / ".exported.json"  # only a shared copy has one

        self.settings = provenance / "config.yaml"
        self.versions = provenance / "versions.txt"
        self.checksums = provenance / "inputs.sha256"

        self.auc = tables / "auc.csv"
        self.auc_differences = tables / "auc_differences.csv"
        self.auc_by_image = tables / "auc_by_image.csv"
        self.roc_figure = figures / "roc"
        self.precision_recall_figure = figures / "precision_recall"
        self.patient_figure = figures / "auc_by_patient"
        self.fitting_figure = figures / "fitting"
        self.inputs_figure = figures / "inputs"

        self.scores = tables / "scores.csv"
        self.explanations = tables / "explanations.csv"
        self.deposits = tables / "deposits.csv"
        self.readings = tables / "readings.csv"  # only after a review
        self.change = tables / "change.csv"
        self.visits_figure = figures / "visits"  # only the report holds it
        self.left_out = tables / "left_out.csv"  # only `predict` searches folders
        self.training_films = tables / "training_films.csv"
        self.annotated_scores = tables / "scores_annotated.csv"
        self.agreement = tables / "agreement.csv"
        self.agreement_by_image = tables / "agreement_by_image.csv"
        self.pixel_figure = figures / "detector"
        self.detection_figure = figures / "detection"
        self.agreement_figure = figures / "agreement"

        self.reader_agreement = tables / "reader_agreement.csv"
        self.reader_scores = tables / "reader_scores.csv"
        self.reader_categories = tables / "reader_categories.csv"
        self.reader_figure = figures / "reader_agreement"
        self.model_comparison = tables / "model_comparison.csv"

        self.baselines = tables / "baselines.csv"
        self.baselines_figure = figures / "baselines"
        self.hubness = HubnessOutputs(root / "hubness")
        self.review = ReviewOutputs(root / "reviewed")

        self.index, self._records = work / "films.json", work / "films"
        self.left_out_files = work / "left_out.json"
        self.grouping = work / "grouping.json"
        self.lock = work / "lock"
        self.ledger = work / "ledger.json"  # only a study has one
        self.trained_model = work / "model.npz"  # before it is compared with the bundled one

        # What the steps noticed and did, for the report.
        self.study_warnings = work / "warnings.json"
        self.study_facts = work / "facts/study.json"
        self.experiment_facts = work / "facts/experiment.json"
        self.evaluation_facts = work / "facts/evaluation.json"

    def map(self, film: str) -> Path:
        return self.root / f"maps/{film}.tif"

    def overlay(self, film: str) -> Path:
        return self.root / f"overlays/{film}.png"

    def explanation(self, film: str) -> Path:
        return self.root / f"explanations/{film}.png"

    def film_files(self, film: str) -> list[Path]:
        return [self.map(film), self.overlay(film), self.explanation(film)]

    def mask(self, film: str) -> Path:
        return self.root / f"masks/{film}.png"

    def landmarks(self, film: str) -> Path:
        return self.root / f"landmarks/{film}.csv"

    def seg_nrrd(self, film: str) -> Path:
        return self.root / f"segmentations/{film}.seg.nrrd"

    def dicom_seg(self, film: str) -> Path:
        return self.root / f"segmentations/{film}.dcm"

    def segmentation_files(self, film: str) -> list[Path]:
        return [self.seg_nrrd(film), self.dicom_seg(film)]

    def annotations(self, film: str) -> list[Path]:
        """Users keep their own under these names too, and such a file is never replaced."""
        return [self.mask(film), self.landmarks(film), *self.segmentation_files(film)]

    def record(self, film: str) -> Path:
        return self._records / f"{film}.json"

    def receipt(self, part: str) -> Path:
        return self.work / f"receipts/{part}.json"

    def stamp(self, part: str) -> Path:
        """There while the part is as the workflow made it."""
        return self.work / f"made/{part}"

    def examples(self, film: str, use: str = "detector") -> Path:
        """For the `detector` or the `experiment`, which have bands of their own. Or the first, `prepared`."""
        return self.work / f"examples/{use}/{film}.npz"

    def graded(self, film: str) -> Path:
        return self.work / f"graded/{film}.npz"

    def mapped(self, film: str) -> Path:
        return self.work / f"mapped/{film}.npz"

    def used_model(self, digest: str) -> Path:
        """The copy that `predict` keeps of a model other than the bundled one."""
        return self.work / f"models/{digest}.npz"

    def baseline_features(self, film: str) -> Path:
        return self.work / f"baseline_features/{film}.npz"

    def pool(self, name: str) -> Path:
        return self.work / f"pool-{name}.json"

    def detector(self, fold: str) -> Path:
        return self.work / f"detectors/{fold}.npz"

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def existing(self, pattern: Path) -> list[Path]:
        """The files that match a name such as `examples("*")`, without any that is half written."""
        return sorted(path for path in self.root.glob(self.relative(pattern)) if path.name[0] != ".")

    def written_files(self) -> set[Path]:
        """If this is a folder of results: its files, many of which are images."""
        if not (self.scores.exists() or self.index.exists() or self.settings.exists()):
            return set()
        films = [path.stem for name in (self.map, self.record) for path in self.existing(name("*"))]
        films += [path.stem for path in self.existing(self.overlay("*")) if self.copy_receipt.exists()]
        kept = [self.outdated, self.logs, self.settings.parent] + [
            self.review.folder
        ] * self.review.readings.is_dir()
        return {
            *(
                *self.study_files,
                self.left_out,
                self.readings,
                self.lock,
                *(self.register, self.key, self.export_codes, self.export_key, self.removal),
                *map(self.stamp, self.parts),
            ),
            *(path for film in films for path in (*self.film_files(film), *self.annotations(film))),
            *(path for path in self.work.rglob("*") if path.suffix in (".json", ".npz")),
            *(path for folder in kept for path in folder.rglob("*")),
        }

    @property
    def own_folders(self) -> set[Path]:
        others = self.scores, self.settings, self.inputs_figure, self.key
        files = *self.film_files("*"), *self.annotations("*"), *others
        return {self.work, self.logs, self.outdated, self.review.folder, *(path.parent for path in files)}

    @property
    def parts(self) -> dict[str, list[Path]]:
        """The files that are no one film's, in the groups that are made and replaced together."""
        curves = self.roc_figure, self.precision_recall_figure, self.patient_figure, self.fitting_figure
        return {
            "settings": [self.settings, self.versions],
            "checksums": [self.checksums],
            "inputs": figure_files(self.inputs_figure),
            "paper": [
                self.auc,
                self.auc_differences,
                self.auc_by_image,
                self.experiment_facts,
                *figure_files(*curves),
            ],
            "model": [self.model, self.training_films, self.rejected_model],
            "scores": self.score_tables,
            "evaluation": [
                *self.mask_agreement_files,
                *self.reader_files,
                self.model_comparison,
                self.evaluation_facts,
            ],
            "baselines": [self.baselines, *figure_files(self.baselines_figure)],
            "hubness-comparison": self.hubness.comparison_files,
            "hubness-dimensions": self.hubness.dimension_files,
            "hubness-radiographs": self.hubness.radiograph_files,
            "report": [self.report],
        }

    @property
    def study_files(self) -> list[Path]:
        return [path for paths in self.parts.values() for path in paths]

    @property
    def score_tables(self) -> list[Path]:
        return [self.scores, self.explanations, self.deposits, self.change]

    @property
    def mask_agreement_files(self) -> list[Path]:
        figures = figure_files(self.pixel_figure, self.detection_figure, self.agreement_figure)
        return [self.annotated_scores, self.agreement, self.agreement_by_image, *figures]

    @property
    def reader_tables(self) -> list[Path]:
        return [self.reader_agreement, self.reader_scores, self.reader_categories]

    @property
    def reader_files(self) -> list[Path]:
        return [*self.reader_tables, *figure_files(self.reader_figure)]


class ReviewOutputs:
    """The readers' work, and the sample sheet that is made from it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.readings = folder / "corrections"
        self.sheet = folder / "samples.csv"
        self.rules = folder / "rules.json"
        self.edit_lock = self.readings / ".edit.lock"

    def reading(self, film: str, reader_key: str = "") -> Path:
        """A film's first reading has no key in its name. A token holds no dot."""
        return self.readings / ".".join(filter(None, [film, reader_key, "json"]))

    def superseded(self, film: str, digest: str) -> Path:
        """A reading of an image that another has since replaced."""
        return self.folder / f"superseded/{film}.{digest}.json"

    def annotation_files(self, film: str) -> dict[str, Path]:
        """By the sheet's column."""
        return {
            "mask": self.folder / f"masks/{film}.png",
            "region": self.folder / f"regions/{film}.png",
            "landmarks": self.folder / f"landmarks/{film}.csv",
        }


class HubnessOutputs:
    def __init__(self, folder: Path) -> None:
        self.accuracy = folder / "accuracy.csv"
        self.scores = folder / "scores.csv"
        self.point_types = folder / "point_types.csv"
        self.classes = folder / "classes.csv"
        self.datasets = folder / "datasets.csv"
        self.wins_figure = folder / "wins"
        self.k_figure = folder / "accuracy_by_k"
        self.point_type_figure = folder / "accuracy_by_point_type"

        self.dimensions = folder / "dimensions.csv"
        self.frequent_pairs = folder / "frequent_pairs.csv"
        self.occurrences_figure = folder / "occurrences"
        self.cooccurrences_figure = folder / "cooccurrences"
        self.linkage_figure = folder / "hub_linkage"

        self.radiographs = folder / "radiographs.csv"
        self.radiograph_differences = folder / "radiograph_differences.csv"
        self.radiograph_votes_figure = folder / "radiograph_votes"
        self.radiograph_hubness_figure = folder / "radiograph_hubness"

    @property
    def comparison_files(self) -> list[Path]:
        tables = self.accuracy, self.scores, self.point_types, self.classes, self.datasets
        return [*tables, *figure_files(self.wins_figure, self.k_figure, self.point_type_figure)]

    @property
    def dimension_files(self) -> list[Path]:
        figures = figure_files(self.occurrences_figure, self.cooccurrences_figure, self.linkage_figure)
        return [self.dimensions, self.frequent_pairs, *figures]

    @property
    def radiograph_files(self) -> list[Path]:
        figures = figure_files(self.radiograph_votes_figure, self.radiograph_hubness_figure)
        return [self.radiographs, self.radiograph_differences, *figures]
