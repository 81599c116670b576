import resource

import pytest


@pytest.mark.slow
def test_one_core_reversed_rows_a_full_disk_and_five_kills_change_no_byte(finished, fresh):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    sheet = (fresh.films / "samples.csv").read_bytes()
    fresh.edit_sheet(lambda sheet: sheet[::-1])
    said = fresh.run(fails=True, preexec_fn=fill_the_disk)
    assert "File too large" in said and "Traceback" not in said
    assert not list(fresh.out.glob("work/examples/*/*"))

    for moment in ("work/examples/*/*", "work/paper/*/*", "figures/*.svg", "maps/*", "tables/scores.csv"):
        if not any(fresh.out.glob(moment)):
            fresh.kill_once_written(moment, "--cores", 1)
    (fresh.films / "samples.csv").write_bytes(sheet)
    fresh.run("--cores", 1)
    ours, theirs = fresh.outputs(), finished.outputs()
    assert {name for name in ours | theirs if ours.get(name) != theirs.get(name)} == set()
