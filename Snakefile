# Aortic calcification in lateral lumbar X-rays. Settings: config.yaml. Outputs: results/README.md.
from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/films.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/hubness.smk"


rule paper:
    """Chen et al.'s experiment: five metrics, with one patient left out."""
    input:
        PAPER_OUTPUTS,
        PROVENANCE,
    default_target: True
