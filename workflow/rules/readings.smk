# From films with a reader's grades to what the detector learns from.
from aortaknn.evaluation.readings import clear_cells, mean_aac24


rule extract_graded:
    input:
        lambda wildcards: files_of([wildcards.film]),
        MARK,
    output:
        OUT.graded("{film}"),
    log:
        LOGS / "extract_graded/{film}.log",
    group:
        "film"
    threads: 1
    resources:
        mem_mb=film_memory,
        runtime=minutes(lambda wildcards: 5 + STUDY.megapixels(wildcards.film)),
    params:
        settings=arguments(
            SETTINGS,
            "points_per_image",
            "seed",
            settings=STUDY.model_settings,
            source=lambda wildcards: STUDY.source(wildcards.film),
            clear=lambda wildcards: clear_cells(STUDY.readings(wildcards.film)),
        ),
    shell:
        step("training.graded:store_graded", "--out {output:q}")


rule write_graded_pool:
    input:
        graded(STUDY.graded),
    output:
        OUT.pool("graded"),
    log:
        LOGS / "write_graded_pool.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(400),
        runtime=minutes(3 + len(STUDY.graded) / 50),
    params:
        settings=arguments(
            SETTINGS,
            patients=STUDY.patients(STUDY.graded),
            totals=[mean_aac24(STUDY.readings(film)) for film in STUDY.graded],
        ),
    shell:
        step("training.pools:write_pool", "--examples {input:q} --out {output:q}")
