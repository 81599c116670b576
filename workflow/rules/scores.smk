# The scores that are read from the maps, and their agreement with masks and readers.
from dataclasses import asdict


rule summarize_scores:
    input:
        mark(OUT.root, "scores"),
        mapped(STUDY.mapped),
        CHECKED,
    output:
        published("scores"),
    log:
        LOGS / "summarize_scores.log",
    threads: 1
    resources:
        mem_mb=memory_mb(500 + len(STUDY.mapped) / 10),
        runtime=minutes(5 + len(STUDY.mapped) / 50),
    params:
        settings=arguments(
            SETTINGS,
            "outdir",
            by=STUDY.inputs.by,
            sheet=STUDY.sheet,
            own_columns=STUDY.own_columns,
            warnings=STUDY.warnings,
        ),
    shell:
        step("pipeline.steps:summarize_scores", code=REPORTING)


SCORE_OUTPUTS = list(rules.summarize_scores.output)

if STUDY.judged:
    AGREEMENT = [
        *(OUT.reader_files if any(map(STUDY.readings, STUDY.judged)) else OUT.reader_tables),
        *(OUT.mask_agreement_files if STUDY.evaluated else []),
        *([OUT.model_comparison] if STUDY.compares_models else []),
        OUT.evaluation_facts,
    ]

    rule summarize_agreement:
        input:
            mark(OUT.root, "evaluation"),
            applied=STUDY.inputs.model_files,
            mapped=mapped(STUDY.judged),
            graded=graded(STUDY.graded),
        output:
            published("evaluation", AGREEMENT),
        log:
            LOGS / "summarize_agreement.log",
        threads: 1
        resources:
            mem_mb=memory_mb(500 + len(STUDY.judged) / 2),
            runtime=minutes(15 + len(STUDY.judged) / 20),
        params:
            settings=arguments(
                SETTINGS,
                "seed",
                "outdir",
                part="evaluation",
                note=STUDY.note,
                patients={
                    STUDY.rows[film].id: STUDY.rows[film].patient for film in STUDY.judged + STUDY.graded
                },
                readings=[asdict(one) for film in STUDY.judged for one in STUDY.readings(film)],
                has_masks=bool(STUDY.evaluated),
                dependent_masks=lambda wildcards: STUDY.dependent_masks,
                training=STUDY.training_facts,
            ),
        shell:
            step(
                "pipeline.steps:summarize_agreement",
                "--mapped {input.mapped:q} --graded {input.graded:q} --applied {input.applied:q}",
                REPORTING,
            )

    SCORE_OUTPUTS += rules.summarize_agreement.output
