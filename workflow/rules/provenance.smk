# What the results were made from, and the setting aside of those that are outdated.
import atexit
import sys

from aortaknn._base.versions import library_versions
from aortaknn.pipeline.ledger import Job


def ledger_jobs():
    for job in workflow.dag.jobs:
        stage, due = Path(job.rule.snakefile).stem, workflow.dag.needrun(job)
        if job.rule.name in BATCHES:
            yield Job("scores", None, job.log, due)  # like those, the batches depend on every film
            yield from (Job(stage, film, mapped([film]), due) for film in BATCHES[job.rule.name])
        else:
            yield Job(stage, job.wildcards.get("film"), [*job.output, *job.log], due)


onstart:
    lift_default_rate_limit(workflow.scheduler)
    with exit_on_input_error(), FOLDER.lock:
        sys.stderr.writelines(f"{line}\n" for line in LEDGER.start(ledger_jobs()))


def forecast():
    """Snakemake has no hook for a dry run, so this waits for the end of one."""
    if workflow.dag and workflow.dryrun and any(job.due for job in ledger_jobs()):
        sys.stderr.writelines(f"{line}\n" for line in LEDGER.forecast(ledger_jobs()))


if workflow.is_main_process and workflow.modifier.is_main_snakefile():
    atexit.register(forecast)


rule record_provenance:
    input:
        mark(OUT.root, "settings"),
        applied=STUDY.inputs.model_files,
    output:
        published("settings"),
    log:
        LOGS / "record_provenance.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(300),
        runtime=minutes(1),
    params:
        settings=arguments(SETTINGS, "outdir", settings=SETTINGS | STUDY.inputs.paths),
        # Any change starts a run, and so lets the ledger set aside what it has outdated.
        contents=lambda wildcards: [STUDY.fingerprint(), fingerprint(LEDGER.datasets), library_versions()],
    shell:
        step("pipeline.steps:record_settings", "--applied {input.applied:q}", REPORTING)


UNREAD = sorted({STUDY.sheet, *STUDY.inputs.paths.values()} - set(STUDY.inputs.checksums))
RECORDING = arguments(
    SETTINGS, "outdir", read=STUDY.inputs.checksums, unread=UNREAD, ids=list(STUDY.own_columns)
)


rule record_inputs:
    input:
        mark(OUT.root, "checksums"),
        declarable([STUDY.sheet]),
        examples_of(STUDY.labelled),
        rules.record_provenance.output,
    output:
        published("checksums"),
    log:
        LOGS / "record_inputs.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=memory_mb(300),
        runtime=minutes(1 + len(STUDY.rows) / 50),
    params:
        settings=RECORDING,
        contents=lambda wildcards: STUDY.fingerprint(),
    shell:
        step("pipeline.steps:record_inputs", code=REPORTING)


# An unannotated film is first read when it is mapped, which not every target does.
use rule record_inputs as record_mapped_inputs with:
    input:
        mapped(STUDY.mapped),
        graded(STUDY.graded),
        OUT.stamp("checksums"),
    output:
        touch(WORK / "inputs_recorded"),
    log:
        LOGS / "record_mapped_inputs.log",


PROVENANCE = [*rules.record_provenance.output, *rules.record_inputs.output]
MAP_PROVENANCE = list(rules.record_mapped_inputs.output)
