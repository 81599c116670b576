# Gradient boosting and scikit-image's trainable segmentation, on the detector's folds and pixels.
rule baseline_features:
    input:
        examples=OUT.examples("{film}"),
        files=lambda wildcards: files_of([wildcards.film]),
    output:
        OUT.baseline_features("{film}"),
    log:
        LOGS / "baseline_features/{film}.log",
    group:
        "baseline_features"
    threads: 1
    resources:
        mem_mb=memory_mb(lambda wildcards: 400 + 200 * STUDY.megapixels(wildcards.film)),
        runtime=minutes(lambda wildcards: 3 + 10 * STUDY.megapixels(wildcards.film)),
    params:
        settings=arguments(
            SETTINGS,
            "scales",
            options=STUDY.read_options("detector"),
            source=lambda wildcards: STUDY.source(wildcards.film),
        ),
    shell:
        step("training.baselines:store_baseline_features", "--examples {input.examples:q} --out {output:q}")


rule run_baselines:
    input:
        pool=OUT.pool("detector"),
        checked=OUT.study_facts,
        model=OUT.detector("{fold}"),
        features=[str(OUT.baseline_features(film)) for film in STUDY.labelled],
        files=lambda wildcards: files_of(STUDY.folds[wildcards.fold]),
    output:
        WORK / "baselines/{fold}.npz",
    log:
        LOGS / "run_baselines/{fold}.log",
    threads: 1
    resources:
        mem_mb=memory_mb(
            lambda wildcards: 700 + 300 * max(map(STUDY.megapixels, STUDY.folds[wildcards.fold]))
        ),
        runtime=minutes(lambda wildcards: 90 + 15 * sum(map(STUDY.megapixels, STUDY.folds[wildcards.fold]))),
    params:
        settings=arguments(
            SETTINGS,
            "scales",
            "max_reference_points",
            "seed",
            "outdir",
            options=STUDY.read_options("detector"),
            held_out=lambda wildcards: STUDY.held_out(wildcards.fold),
            sources=lambda wildcards: [STUDY.source(film) for film in STUDY.folds[wildcards.fold]],
        ),
    shell:
        step(
            "training.baselines:run_baselines",
            "--pool {input.pool:q} --model {input.model:q} --out {output:q}",
        )


rule summarize_baselines:
    input:
        mark(OUT.root, "baselines"),
        mapped=mapped(STUDY.evaluated),
        folds=[WORK / f"baselines/{fold}.npz" for fold in STUDY.folds],
    output:
        published("baselines"),
    log:
        LOGS / "summarize_baselines.log",
    threads: 1
    resources:
        mem_mb=memory_mb(500 + len(STUDY.evaluated)),
        runtime=minutes(10 + len(STUDY.evaluated) / 10),
    params:
        settings=arguments(
            SETTINGS,
            "seed",
            "outdir",
            part="baselines",
            note=lambda wildcards: STUDY.accuracy_note,
            patients=STUDY.patients(STUDY.evaluated),
        ),
    shell:
        step(
            "training.baselines:write_comparison",
            "--mapped {input.mapped:q} --folds {input.folds:q}",
            REPORTING,
        )
