# Fitting the detector: once for each fold, and once for new patients.
FIT_SETTINGS = ("detector", "scales", "max_reference_points", "seed")
CALIBRATING = STUDY.calibrating_films
POOLS = [OUT.pool("detector")] + [OUT.pool("graded")] * bool(STUDY.graded)
# Only these decide a fold's fit. Its maps get the others from their own rule.
OF_A_FOLD = ["scale_unit"] + ["min_deposit_mm2"] * bool(STUDY.graded)


rule fit_model:
    input:
        [] if STUDY.graded else OUT.study_facts,  # masks alone must be able to teach
        pools=POOLS,
    output:
        OUT.trained_model,
    log:
        LOGS / "fit_model.log",
    threads: 1
    resources:
        mem_mb=memory_mb(600 + STUDY.reference_points() / 200),
        runtime=minutes(20 + min(len(STUDY.labelled), 400) / 2 + min(len(STUDY.graded), 150)),
    params:
        settings=arguments(
            SETTINGS,
            *FIT_SETTINGS,
            held_out=[],
            fallback=STUDY.inputs.has_experiment,
            settings=STUDY.model_settings,
            note=STUDY.note,
        ),
    shell:
        step("training.fitting:fit_model", "--pools {input.pools:q} --out {output:q}")


use rule fit_model as fit_detector with:
    output:
        OUT.detector("{fold}"),
    log:
        LOGS / "fit_detector/{fold}.log",
    params:
        settings=arguments(
            SETTINGS,
            *FIT_SETTINGS,
            held_out=lambda wildcards: STUDY.held_out(wildcards.fold),
            fallback=lambda wildcards: STUDY.needs_fallback(wildcards.fold),
            settings={key: STUDY.model_settings[key] for key in OF_A_FOLD},
        ),


rule keep_model:
    input:
        mark(OUT.root, "model"),
        [OUT.stamp("evaluation")] if STUDY.compares_models or CALIBRATING else [],
        trained=OUT.trained_model,
        pools=POOLS,
        comparison=[OUT.model_comparison] if STUDY.compares_models else [],
        held_out=mapped(CALIBRATING),
    output:
        published("model", [OUT.model, OUT.training_films]),
    log:
        LOGS / "keep_model.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(600),
        runtime=minutes(5),
    params:
        settings=arguments(SETTINGS, "outdir", part="model"),
    shell:
        step(
            "training.keeping:keep_model",
            "--trained {input.trained:q} --pools {input.pools:q} --comparison {input.comparison:q}"
            " --held_out {input.held_out:q}",
        )
