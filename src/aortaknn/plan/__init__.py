"""What the Snakefile needs to know before anything runs. It is plain Python, free of Snakemake."""

from aortaknn.plan.commands import arguments, memory_mb, minutes, step
from aortaknn.plan.study import Study
from aortaknn.plan.watching import declarable, fingerprint

__all__ = ["Study", "arguments", "declarable", "fingerprint", "memory_mb", "minutes", "step"]
