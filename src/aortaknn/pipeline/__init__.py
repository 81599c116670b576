"""The workflow's plan, which is plain Python and free of Snakemake, and the steps that its jobs run."""
