import os
import sys
from logging import getLogger
from types import SimpleNamespace

import pytest
import yaml
from snakemake import cli
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings

from aortaknn.settings import pipeline_root

SLURM = pipeline_root() / "profiles/slurm"


@pytest.mark.parametrize(
    ("words", "variable", "cores"),
    [
        ([], None, 64),
        (["--profile", "none"], None, 64),
        (["--profile", "uncapped"], None, 64),
        (["--profile", "capped"], None, 2),
        (["--workflow-profile", "capped"], None, 2),
        ([], "capped", 2),
        (["--profile", "capped", "--cores", "5"], None, 5),
    ],
)
def test_the_default_profile_keeps_another_profiles_cap(words, variable, cores, tmp_path, monkeypatch):
    cap = yaml.safe_load((SLURM / "config.yaml").read_text())["cores"]
    for name, text in {"capped": f"cores: {cap}", "uncapped": "retries: 1"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.yaml").write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "available_cpu_count", lambda: 64)
    monkeypatch.setattr(sys, "argv", ["snakemake", f"--snakefile={pipeline_root() / 'Snakefile'}", *words])
    if variable:
        monkeypatch.setenv("SNAKEMAKE_PROFILE", variable)
    assert cli.parse_args(sys.argv[1:])[1].cores == cores


def test_no_lone_slurm_job_has_a_wildcard_that_may_hold_a_percent_sign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SnakemakeApi() as api:
        workflow = api.workflow(ResourceSettings(cores=1), snakefile=pipeline_root() / "Snakefile")._workflow
        lone = [rule for rule in workflow.rules if not (rule._group or rule.name in workflow._localrules)]
    assert {name for rule in lone for name in rule.wildcard_names} == {"fold"}
    assert {"all", "paper", "maps", "scores", "model", "baselines", "hubness", "map_film"} <= {
        rule.name for rule in workflow.rules
    }


def test_the_slurm_profile_lets_the_plugin_delete_no_log_of_the_users(tmp_path):
    plugin = pytest.importorskip("snakemake_executor_plugin_slurm")
    (mine := tmp_path / "analysis.log").touch()
    os.utime(mine, (0, 0))
    given = cli.parse_args(
        [f"--snakefile={pipeline_root() / 'Snakefile'}", "--workflow-profile", str(SLURM)]
    )[1]

    def is_kept_after(days):
        settings = SimpleNamespace(delete_logfiles_older_than=days, keep_successful_logs=False)
        executor = SimpleNamespace(
            workflow=SimpleNamespace(executor_settings=settings), slurm_logdir=tmp_path, logger=getLogger()
        )
        plugin.Executor.clean_old_logs(executor)
        return mine.exists()

    assert is_kept_after(given.slurm_delete_logfiles_older_than) and not is_kept_after(10)
