# Aortic calcification in lateral lumbar X-rays. Settings: config.yaml. Outputs: results/README.md.
from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/simulating.smk"


if STUDY.inputs.applies_model:

    include: "workflow/rules/applying.smk"

else:

    include: "workflow/rules/films.smk"
    include: "workflow/rules/readings.smk"
    include: "workflow/rules/model.smk"
    include: "workflow/rules/maps.smk"


if STUDY.inputs.has_experiment:

    include: "workflow/rules/paper.smk"
    include: "workflow/rules/baselines.smk"


include: "workflow/rules/scores.smk"
include: "workflow/rules/hubness.smk"
include: "workflow/rules/provenance.smk"
include: "workflow/rules/report.smk"


TARGETS = {
    "maps": CHECKED + mapped(STUDY.mapped) + MAP_PROVENANCE,  # a probability for every pixel
    "scores": SCORE_OUTPUTS + MAP_PROVENANCE,  # AAC-24, and its agreement with masks and readers
    "hubness": HUBNESS_STUDY_OUTPUTS,  # Tomašev and Mladenić's study
}
if not STUDY.inputs.applies_model:
    TARGETS["model"] = rules.keep_model.output  # for `aortaknn predict`
if STUDY.inputs.has_experiment:
    TARGETS["paper"] = PAPER_OUTPUTS  # Chen et al.'s experiment: five metrics, with one patient left out
    TARGETS["baselines"] = (
        rules.summarize_baselines.output
    )  # boosting and a random forest, on the same pixels
    TARGETS["hubness"] += rules.summarize_votes.output

for target in ("paper", "maps", "scores", "model", "baselines", "hubness"):

    rule:
        name:
            target
        input:
            TARGETS[target] if target in TARGETS else refusal(STUDY, target),
            PROVENANCE,
        localrule: True


rule all:
    default_target: True
    input:
        [TARGETS.get(target, []) for target in ("paper", "maps", "scores", "model")],
        rules.write_report.output,
        PROVENANCE,
    localrule: True
