# The simulated cohort, for a study without a sheet.
from aortaknn.pipeline.inputs import SIMULATED

if STUDY.simulated:

    rule simulate_film:
        input:
            mark(SIMULATED),
        output:
            image=f"{SIMULATED}/images/sim{{number}}.dcm",
            mask=f"{SIMULATED}/masks/sim{{number}}.png",
            landmarks=f"{SIMULATED}/landmarks/sim{{number}}.csv",
        log:
            LOGS / "simulate_film/{number}.log",
        group:
            "film"
        threads: 1
        resources:
            mem_mb=memory_mb(400),
            runtime=minutes(2),
        params:
            settings=arguments(
                SETTINGS, "seed", folder=SIMULATED, number=lambda wildcards: int(wildcards.number)
            ),
        shell:
            step("simulate.files:write_film")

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
