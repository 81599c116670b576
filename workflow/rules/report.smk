# One offline page of everything but the hubness study and the baselines.
rule write_report:
    input:
        PAPER_OUTPUTS,
        MAP_OUTPUTS,
        PROVENANCE,
        rules.summarize_scores.output,
        rules.check_study.output,
    output:
        OUT / "report.html",
    log:
        LOGS / "write_report.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(400),
        runtime=minutes(20),
    params:
        settings=arguments(SETTINGS, cohort=STUDY.counts, warnings=STUDY.warnings, note=STUDY.note),
    shell:
        step("write_report", "--out {output:q}")
