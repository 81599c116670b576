# Every setting, with its default. Change one here, in a file of your own (--configfile FILE),
# or for one run (--config KEY=VALUE).

# The study
samples: null # the sample sheet (CSV, TSV or xlsx); null is the simulated cohort
outdir: results # where every output goes
data_note: null # printed on every figure, such as "Semi-synthetic images"
simulated_images: 14 # the size of the simulated cohort
seed: 0 # all randomness

# Reading films
channel: luminance # of a colour image: luminance, red, green or blue
calcium_label: null # which label of an annotation is calcium, when it has several
region_label: null # likewise for the region
region_behind_mm: 3 # without a region file: how far behind the anterior vertebral line ...
region_ahead_mm: 34 # ... and how far in front of it

# Features
scales: [0.5, 1, 2] # Gaussian sigma
scale_unit: mm # mm or px
points_per_image: 5000 # sampled points, a fifth of them calcium

# The paper's experiment
feature_sets: [derivatives, all] # of derivatives (30 columns), all (52) and anatomical
metrics: [euclidean, theoretical, normalized, empirical, optimized]
votes: [knn] # of knn, hwknn, hfnn, dwhfnn, hiknn, nhbnn and anhbnn
neighbors: 101 # k
folds: leave-one-out # by patient; or a number of patient-grouped folds
max_reference_points: 100000 # a fit draws at most this many, evenly from its films

# The detector behind maps, scores and model
detector:
  feature_set: anatomical # a film without landmarks gets `all`
  metric: optimized
  vote: knn
  neighbors: 100
  second_pass: true # with anatomical: find the aorta's walls, and classify again with that context

# Scoring
min_deposit_mm2: 1 # smaller specks are no deposit
category_cutoffs: [2, 6] # the lowest AAC-24 that is moderate, and that is high

# The hubness study
hubness_data: null # a folder of .npz (X, y) or CSV data sets; null is the embedded ones
hubness_neighbors: 10 # k
hubness_distance: euclidean # or cosine
hubness_folds: 10 # stratified folds ...
hubness_repeats: 10 # ... repeated this often
hubness_score: accuracy # or balanced_accuracy or macro_f1
