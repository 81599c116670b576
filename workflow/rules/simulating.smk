# The simulated cohort, for a study without a sheet.
from aortaknn.pipeline.inputs import SIMULATED

if STUDY.simulated:

    rule simulate_films:
        input:
            mark(SIMULATED),
        output:
            files_of(STUDY.rows),
        log:
            LOGS / "simulate_films.log",
        threads: 4
        resources:
            mem_mb=memory_mb(600),
            runtime=minutes(2 + len(STUDY.rows)),
        params:
            settings=arguments(SETTINGS, "seed", folder=SIMULATED, count=SETTINGS["simulated_images"]),
        shell:
            step("simulate.files:write_films")

    rule simulated_sheet:
        input:
            mark(SIMULATED),
        output:
            STUDY.sheet,
        log:
            LOGS / "simulated_sheet.log",
        localrule: True
        threads: 1
        resources:
            mem_mb=memory_mb(200),
            runtime=minutes(1),
        params:
            settings=arguments(SETTINGS, path=STUDY.sheet, count=SETTINGS["simulated_images"]),
        shell:
            step("simulate.cohort:write_sheet")
