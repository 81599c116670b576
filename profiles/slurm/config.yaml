# snakemake --workflow-profile profiles/slurm. Each rule estimates its own memory and time: docs/cluster.md.
executor: slurm
jobs: 100
cores: 2 # the most that one Slurm job asks for
local-cores: 2
retries: 2 # memory and time double with each attempt
rerun-incomplete: true
scheduler: greedy
latency-wait: 60
slurm-status-command: squeue # it works without accounting too; sacct does not
slurm-init-seconds-before-status-checks: 10
slurm-delete-logfiles-older-than: 0 # never: it would take any *.log under --slurm-logdir, the user's too

# Work of a few seconds a film goes to Slurm eight films at a time. Every rule with a film or a data set as
# its wildcard is in a group, because Slurm would expand a `%20` in a lone job's log path.
group-components:
  film: 8
  prepared: 8
  maps: 8
  baseline_features: 8

# Caches would be in the home folder, which may be read-only. Jobs keep theirs in the working folder,
# named through /proc because XDG ignores a relative path.
precommand: export XDG_CACHE_HOME=/proc/self/cwd/.snakemake/cache MPLCONFIGDIR=.snakemake/cache/matplotlib
shared-fs-usage: [persistence, input-output, software-deployment, sources, storage-local-copies]

# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
