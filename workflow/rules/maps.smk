# A probability for every pixel, from a detector that never saw the film's patient.
JUDGED = set(STUDY.judged)


def model_for(wildcards):
    fold = STUDY.fold_of(wildcards.film)
    # The choice of the model rests on the judged films, so it cannot map them.
    return OUT.detector(fold) if fold else OUT.trained_model if wildcards.film in JUDGED else OUT.model


rule map_film:
    input:
        model=model_for,
        files=lambda wildcards: files_of([wildcards.film]),
    output:
        OUT.mapped("{film}"),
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
            "outdir",
            settings=STUDY.model_settings,
            note=STUDY.note,
            sources=lambda wildcards: [STUDY.source(wildcards.film)],
        ),
    shell:
        step("pipeline.steps:map_films", "--model {input.model:q} --out {output:q}", MAPPING)
