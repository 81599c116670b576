# The `model` setting: every film is mapped by one saved model, and nothing is trained.
from aortaknn.pipeline.folds import batches

MODEL_FILE = STUDY.inputs.model_files

# Starting a job costs more than mapping a film, so a job takes a batch. Its outputs need a rule of their own.
BATCHES |= {f"map_batch_{name}": films for name, films in batches(STUDY.mapped).items()}

for batch, films in BATCHES.items():

    rule:
        name:
            batch
        input:
            model=MODEL_FILE,
            files=lambda wildcards, films=films: files_of(films),
            mark=MARK,
        output:
            mapped(films),
        log:
            LOGS / f"map_batch/{batch}.log",
        threads: 1
        resources:
            mem_mb=memory_mb(lambda wildcards, films=films: 500 + 45 * max(map(STUDY.megapixels, films))),
            runtime=minutes(lambda wildcards, films=films: sum(2 + STUDY.megapixels(film) for film in films)),
        params:
            settings=arguments(
                SETTINGS,
                "outdir",
                settings=STUDY.model_settings,
                note=STUDY.note,
                is_applied=True,
                sources=lambda wildcards, films=films: list(map(STUDY.source, films)),
            ),
            contents=lambda wildcards: fingerprint(MODEL_FILE),
        shell:
            step("pipeline.steps:map_films", "--model {input.model:q} --out {output:q}", MAPPING)


CHECKED = []
