# The detector: a probability for every pixel, the scores read from it, and the model for new patients.
FIT_SETTINGS = ("detector", "scales", "scale_unit", "max_reference_points", "seed")


def model_for(wildcards):
    """A film is mapped by a detector that never saw its patient."""
    fold = STUDY.fold_of(wildcards.film)
    return WORK / f"detectors/{fold}.npz" if fold else OUT / "model.npz"


def mapped(films):
    return [str(WORK / f"mapped/{film}.npz") for film in films]


rule fit_model:
    input:
        WORK / ("pool-labelled.json" if STUDY.has_split else "pool-training.json"),
    output:
        OUT / "model.npz",
    log:
        LOGS / "fit_model.log",
    threads: 1
    resources:
        mem_mb=memory_mb(600 + STUDY.reference_points() / 200),
        runtime=minutes(20 + min(len(STUDY.labelled), 400) / 2),
    params:
        settings=arguments(
            SETTINGS,
            *FIT_SETTINGS,
            held_out=[],
            fallback=True,
            for_prediction={
                "read_options": STUDY.read_options,
                "min_deposit_mm2": SETTINGS["min_deposit_mm2"],
                "category_cutoffs": SETTINGS["category_cutoffs"],
                "note": STUDY.note,
            },
        ),
    shell:
        step("fit_model", "--pool {input:q} --out {output:q}")


use rule fit_model as fit_detector with:
    input:
        WORK / "pool-training.json",
    output:
        WORK / "detectors/{fold}.npz",
    log:
        LOGS / "fit_detector/{fold}.log",
    params:
        settings=arguments(
            SETTINGS,
            *FIT_SETTINGS,
            held_out=lambda wildcards: STUDY.patients(STUDY.folds[wildcards.fold]),
            fallback=lambda wildcards: STUDY.needs_fallback(wildcards.fold),
        ),


rule map_film:
    input:
        model=model_for,
        files=lambda wildcards: files_of([wildcards.film]),
    output:
        probability=OUT / "maps/{film}.tif",
        overlay=OUT / "overlays/{film}.png",
        explanations=OUT / "explanations/{film}.png",
        mapped=WORK / "mapped/{film}.npz",
    log:
        LOGS / "map_film/{film}.log",
    group:
        "maps"
    threads: 1
    resources:
        mem_mb=film_memory,
        runtime=minutes(lambda wildcards: 5 + 40 * STUDY.searched_megapixels(wildcards.film)),
    params:
        settings=arguments(
            SETTINGS,
            "min_deposit_mm2",
            note=STUDY.note,
            source=lambda wildcards: STUDY.source(wildcards.film),
        ),
    shell:
        step(
            "map_film",
            "--model {input.model:q} --probability {output.probability:q} --out {output.mapped:q}",
        )


rule summarize_scores:
    input:
        mapped(STUDY.mapped),
    output:
        TABLES / "scores.csv",
        figure_files(FIGURES, "detector", "detection", "agreement"),
        [
            TABLES / f"{name}.csv"
            for name in ("scores_annotated", "agreement", "agreement_by_image", "explanations")
        ],
        warnings=WORK / "map_warnings.json",
    log:
        LOGS / "summarize_scores.log",
    threads: 1
    resources:
        mem_mb=memory_mb(500 + len(STUDY.mapped) / 2),
        runtime=minutes(15 + len(STUDY.mapped) / 20),
    params:
        settings=arguments(
            SETTINGS, "category_cutoffs", "seed", note=STUDY.note, patients=STUDY.patients(STUDY.mapped)
        ),
    shell:
        step(
            "summarize_scores",
            "--mapped {input:q} --scores {output[0]:q} --figure {output[1]:q} --warnings {output.warnings:q}",
        )


MAP_OUTPUTS = [
    str(OUT / f"{folder}/{film}.{suffix}")
    for film in STUDY.mapped
    for folder, suffix in (("maps", "tif"), ("overlays", "png"), ("explanations", "png"))
]
