"""Make the bundled files again. `filters` and `spine` need the `train` extra."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.detector.bundled import FILTERS_FILE, MODEL_FILE, SPINE_FILE

_FILES = {"filters": FILTERS_FILE, "model": MODEL_FILE, "spine": SPINE_FILE}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "part",
        choices=_FILES,
        help="the learnt filters; the kNN over the filters in DIR, with its interval; or the spine finder",
    )
    parser.add_argument(
        "sheet",
        metavar="SHEET",
        type=Path,
        help="lateral films with landmarks; without calcium, except for `spine`",
    )
    parser.add_argument(
        "--frontal", metavar="FOLDER", type=Path, help="frontal views, as further backgrounds"
    )
    parser.add_argument(
        "--aortas",
        metavar="FOLDER",
        type=Path,
        help="straightened CT aortas, whose deposits are recombined: .npz files with `excess_hu` (head to "
        "foot, back to front, side to side, in voxels of 0.5 mm) and each slice's `radius_mm`",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="the folder to write to")
    parser.add_argument(
        "--steps", type=int, help="training steps or, for `model`, strips (default: as bundled)"
    )
    parser.add_argument("--seed", type=int, default=0)


def run(arguments: argparse.Namespace) -> int:
    part, sheet, frontal, seed = arguments.part, arguments.sheet, arguments.frontal, arguments.seed
    if (out := arguments.out / _FILES[part]).exists():
        raise InputError(f"{out} is already there. Move it, or name another folder.")
    if arguments.steps is not None and arguments.steps < 1:
        raise InputError("--steps must be at least 1.")
    if part == "spine" and frontal is None:
        raise InputError("The spine finder learns to turn down frontal views. Give some with --frontal.")
    if part != "model" and not all(map(find_spec, ("torch", "onnx", "huggingface_hub", "safetensors"))):
        raise InputError(
            "Training needs PyTorch and more. In a clone, install them with: pip install '.[train]'"
        )

    from aortaknn.training.bundled.materials import Sources

    sources = Sources(sheet, frontal, arguments.aortas)
    if part == "model":
        from aortaknn.training.bundled.references import STRIPS, draw_model

        draw_model(sources, arguments.out, strips=arguments.steps or STRIPS, seed=seed)
    elif part == "filters":
        from aortaknn.training.bundled.filters import STEPS, train_filters

        train_filters(sources, out, steps=arguments.steps or STEPS, seed=seed)
    else:
        from aortaknn.training.bundled.spine import recipe

        recipe.train_spine_finder(sheet, frontal, out, arguments.steps or recipe.STEPS, seed)
    print(f"Wrote {out}.")
    return 0
