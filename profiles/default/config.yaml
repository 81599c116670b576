# Lets a bare `snakemake` run, and resume.
cores: all
rerun-incomplete: true
scheduler: greedy
quiet: [rules]
