# Tomašev and Mladenić's study: the votes on general data sets, and hubness against dimension.
from urllib.parse import unquote

from aortaknn.io import file_token


def dataset_files(wildcards):
    return DATASETS[unquote(wildcards.dataset)]


rule hubness_trial:
    input:
        lambda wildcards: declarable(dataset_files(wildcards)),
        MARK,
    output:
        WORK / "hubness/{dataset}.npz",
    log:
        LOGS / "hubness_trial/{dataset}.log",
    wildcard_constraints:
        dataset=r"[\w%-]+",
    group:
        "hubness_trial"
    threads: 1
    resources:
        mem_mb=memory_mb(1500),
        runtime=minutes(0.5 * SETTINGS["hubness_folds"] * SETTINGS["hubness_repeats"]),
    params:
        settings=arguments(
            SETTINGS,
            "seed",
            k=SETTINGS["hubness_neighbors"],
            **{name: SETTINGS[f"hubness_{name}"] for name in ("distance", "folds", "repeats")},
            name=lambda wildcards: unquote(wildcards.dataset),
            file=lambda wildcards: next(iter(dataset_files(wildcards)), None),
        ),
        contents=lambda wildcards: fingerprint(dataset_files(wildcards)),
    shell:
        step("studies.hubness.protocol:run_trial", "--out {output:q}")


rule hubness_summary:
    input:
        mark(OUT.root, "hubness-comparison"),
        trials=[WORK / f"hubness/{file_token(name)}.npz" for name in DATASETS],
    output:
        published("hubness-comparison"),
    log:
        LOGS / "hubness_summary.log",
    threads: 1
    resources:
        mem_mb=memory_mb(1000),
        runtime=minutes(5 + len(DATASETS)),
    params:
        settings=arguments(
            SETTINGS,
            "outdir",
            part="hubness-comparison",
            distance=SETTINGS["hubness_distance"],
            score=SETTINGS["hubness_score"],
            names=list(DATASETS),
            origin="Data sets" if SETTINGS["hubness_data"] else "Generated and scikit-learn data sets",
        ),
    shell:
        step("studies.hubness.results:write_comparison", "--files {input.trials:q}", REPORTING)


rule hubness_dimensions:
    input:
        mark(OUT.root, "hubness-dimensions"),
    output:
        published("hubness-dimensions"),
    log:
        LOGS / "hubness_dimensions.log",
    threads: 1
    resources:
        mem_mb=memory_mb(600),
        runtime=minutes(15),
    params:
        settings=arguments(SETTINGS, "seed", "outdir", part="hubness-dimensions"),
    shell:
        step("studies.hubness.results:write_dimensions", code=REPORTING)


HUBNESS_STUDY_OUTPUTS = [*rules.hubness_summary.output, *rules.hubness_dimensions.output]
