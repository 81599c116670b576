# One offline page of everything but the hubness study and the baselines.
rule write_report:
    input:
        PAPER_OUTPUTS if STUDY.inputs.has_experiment else [],
        mark(OUT.root, "report"),
        rules.record_provenance.output,
        SCORE_OUTPUTS,
        CHECKED,
    output:
        published("report"),
    log:
        LOGS / "write_report.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(400 + len(STUDY.mapped) / 20),
        runtime=minutes(20),
    params:
        settings=arguments(SETTINGS, "outdir"),
    shell:
        step("pipeline.steps:write_report", code=REPORTING)
