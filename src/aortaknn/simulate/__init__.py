"""A seeded simulator of lateral lumbar radiographs with calcified aortas.

`simulate_film(number, seed)` makes one, and `write_film` and `write_sheet` save a cohort. A film depends only
on the seed and its own number, so a larger cohort begins with the smaller one.

Images
    12-bit DICOM of 240 × 168 mm, at 0.26-0.33 mm a pixel, marked SIMULATED. Films 2, 6, 10, ... are
    MONOCHROME1, and films 3, 6, 9, ... face right. Each structure adds to the thickness along each ray. The
    image has scatter, blur, quantum noise and an S-shaped response, and the beam does not diverge.
Bone
    T11 to S1 with rims, osteophytes and posterior elements, ribs and iliac crests. A third of spines have a
    slipped vertebra. To teach the spine finder its levels, a coarser variant has the whole spine and pelvis.
Abdomen
    Soft tissue, diaphragm, loops of gas with bright walls, faeces, and folds of skin and clothing.
Aorta
    A tube 15-24 mm wide that tapers and wanders, from 3 mm over the vertebrae to 32 mm in front. One that
    `insert_calcium` adds reaches up to 45 mm forward.
Calcium
    Flecks, blobs, sheets and thin plates all round the wall, more of them low down. Their extent follows a
    cycle of 14 films, from none (films 5 and 12) to 36% of the wall. A mask begins at 1,500 HU·mm.
Objects
    Clips (20% of films), a rod with screws (10%), a ruler (15%) and burnt-in text (50%).
Landmarks
    They err by 1 mm (standard deviation). The aorta follows the true corners.
"""

import lazy_loader

# Loaded on first use, because the workflow lists the cohort each time that it is parsed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
