# Chen et al.'s experiment, and the same experiment with every vote.
from aortaknn.metrics import METRICS
from aortaknn.votes import VOTES


def fold_arguments(feature_sets, **methods):
    common = {"k": SETTINGS["neighbors"], "scales": SETTINGS["scales"], "seed": SETTINGS["seed"], **methods}
    return arguments(
        SETTINGS,
        "max_reference_points",
        patients=lambda wildcards: STUDY.patients(STUDY.folds[wildcards.fold]),
        feature_sets=feature_sets,
        experiment=lambda wildcards: common | {"fold": wildcards.fold},
    )


def fold_seconds(feature_sets, searches_of_references):
    def estimate(wildcards):
        held_out = len(STUDY.folds[wildcards.fold]) * SETTINGS["points_per_image"]
        return len(feature_sets) * (
            10 + (held_out + searches_of_references * STUDY.reference_points()) / 2000
        )

    return estimate


FOLD_MEMORY = memory_mb(500 + STUDY.reference_points() * (2 + SETTINGS["neighbors"] / 25) / 1000)


rule run_fold:
    input:
        pool=OUT.pool("experiment"),
        checked=OUT.study_facts,
        examples=lambda wildcards: examples_of(STUDY.folds[wildcards.fold], "experiment"),
    output:
        [WORK / f"paper/{name}/{{fold}}.npz" for name in SETTINGS["feature_sets"]],
    log:
        LOGS / "run_fold/{fold}.log",
    priority: 1  # so that the long summary is not left to the end
    threads: FOLD_THREADS
    resources:
        mem_mb=FOLD_MEMORY,
        runtime=minutes(fold_seconds(SETTINGS["feature_sets"], SETTINGS["votes"] != ["knn"])),
    params:
        settings=fold_arguments(
            SETTINGS["feature_sets"], metrics=SETTINGS["metrics"], votes=SETTINGS["votes"]
        ),
    shell:
        step(
            "pipeline.experiment:run_fold",
            "--pool {input.pool:q} --examples {input.examples:q} --out {output:q}",
        )


use rule run_fold as run_fold_with_every_vote with:
    output:
        WORK / "votes/all/{fold}.npz",
    log:
        LOGS / "run_fold_with_every_vote/{fold}.log",
    resources:
        mem_mb=FOLD_MEMORY,
        runtime=minutes(fold_seconds(["all"], 1)),
    params:
        settings=fold_arguments(["all"], metrics=list(METRICS), votes=list(VOTES)),


rule summarize_paper:
    input:
        mark(OUT.root, "paper"),
        folds=[WORK / f"paper/{name}/{fold}.npz" for name in SETTINGS["feature_sets"] for fold in STUDY.folds],
    output:
        published("paper"),
    log:
        LOGS / "summarize_paper.log",
    priority: 1
    threads: 1
    resources:
        mem_mb=memory_mb(600 + len(STUDY.evaluated) * len(SETTINGS["votes"]) / 2),
        runtime=minutes(15 + len(STUDY.evaluated) / 10),
    params:
        settings=arguments(
            SETTINGS, "seed", "outdir", part="paper", note=lambda wildcards: STUDY.accuracy_note
        ),
    shell:
        step("studies.adaptive_metrics.results:write_experiment", "--folds {input.folds:q}", REPORTING)


rule summarize_votes:
    input:
        mark(OUT.root, "hubness-radiographs"),
        folds=[WORK / f"votes/all/{fold}.npz" for fold in STUDY.folds],
    output:
        published("hubness-radiographs"),
    log:
        LOGS / "summarize_votes.log",
    threads: 1
    resources:
        mem_mb=memory_mb(600 + len(STUDY.evaluated) * 2),
        runtime=minutes(15 + len(STUDY.evaluated) / 5),
    params:
        settings=arguments(
            SETTINGS,
            "seed",
            "outdir",
            part="hubness-radiographs",
            note=lambda wildcards: STUDY.accuracy_note,
        ),
    shell:
        step("pipeline.steps:summarize_votes", "--folds {input.folds:q}", REPORTING)


PAPER_OUTPUTS = [*rules.summarize_paper.output, *rules.inputs_sheet.output]
