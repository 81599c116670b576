# From files to checked training examples.
from aortaknn.detector.features import FEATURE_SETS

USES = ("detector", "experiment")
POOLED = {"detector": "prepared", "experiment": "experiment"}  # the examples that each one's fits read


rule extract_examples:
    input:
        lambda wildcards: files_of([wildcards.film]),
        MARK,
    output:
        [OUT.examples("{film}", use) for use in USES],
    log:
        LOGS / "extract_examples/{film}.log",
    group:
        "film"
    threads: 1
    resources:
        mem_mb=film_memory,
        runtime=minutes(lambda wildcards: 3 + STUDY.megapixels(wildcards.film)),
    params:
        settings=arguments(
            SETTINGS,
            "scales",
            "points_per_image",
            "seed",
            source=lambda wildcards: STUDY.source(wildcards.film),
            options=list(map(STUDY.read_options, USES)),
        ),
    shell:
        step("training.extracting:store_examples", "--out {output:q}")


rule prepare_examples:
    input:
        examples=OUT.examples("{film}"),
    output:
        OUT.examples("{film}", "prepared"),
    log:
        LOGS / "prepare_examples/{film}.log",
    group:
        "prepared"
    threads: 1
    resources:
        mem_mb=memory_mb(500),
        runtime=minutes(5),
    params:
        settings=arguments(SETTINGS),
    shell:
        step("training.preparing:store_prepared", "--examples {input.examples:q} --out {output:q}")


rule check_study:
    input:
        examples=examples_of(STUDY.labelled),
        mark=MARK,
    output:
        OUT.study_warnings,
    log:
        LOGS / "check_study.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(300),
        runtime=minutes(1 + len(STUDY.labelled) / 100),
    params:
        settings=arguments(
            SETTINGS,
            patients=STUDY.patients(STUDY.labelled),
            detector_needs_frame=FEATURE_SETS[SETTINGS["detector"]["feature_set"]].needs_landmarks,
        ),
    shell:
        step("training.checks:check_study", "--examples {input.examples:q} --out {output:q}")


rule check_masks:
    input:
        examples=examples_of(STUDY.labelled, "experiment"),
        warned=OUT.study_warnings,
    output:
        OUT.study_facts,
    log:
        LOGS / "check_masks.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(300),
        runtime=minutes(1 + len(STUDY.labelled) / 100),
    params:
        settings=arguments(
            SETTINGS,
            "folds",
            patients=STUDY.patients(STUDY.labelled),
            held_out_by=[
                None if STUDY.rows[film].split == "train" else STUDY.fold_of(film) for film in STUDY.labelled
            ],
            feature_sets=STUDY.landmark_feature_sets,
        ),
    shell:
        step("training.checks:check_masks", "--examples {input.examples:q} --out {output:q}")


rule write_pool:
    input:
        examples=lambda wildcards: examples_of(STUDY.labelled, POOLED[wildcards.use]),
        checked=OUT.study_warnings,  # never ancient(), which hides changed settings further on
    output:
        OUT.pool("{use,detector|experiment}"),
    log:
        LOGS / "write_pool/{use}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(300),
        runtime=minutes(1 + len(STUDY.labelled) / 50),
    params:
        settings=arguments(SETTINGS, patients=STUDY.patients(STUDY.labelled)),
    shell:
        step("training.pools:write_pool", "--examples {input.examples:q} --out {output:q}")


rule inputs_sheet:
    input:
        mark(OUT.root, "inputs"),
        examples=examples_of(STUDY.labelled[:28], "experiment"),
    output:
        published("inputs"),
    log:
        LOGS / "inputs_sheet.log",
    priority: -1  # last, beside a summary that would leave the other cores idle
    threads: 1
    resources:
        mem_mb=memory_mb(700),
        runtime=minutes(15),
    params:
        settings=arguments(SETTINGS, "outdir", part="inputs", note=STUDY.note),
    shell:
        step("results.figures.films:inputs_sheet", "--examples {input.examples:q}", REPORTING)


CHECKED = list(rules.check_study.output)
