# Types, limits and defaults of the settings that config.yaml explains. Values are coerced to these types
# first. Names of metrics, votes and feature sets are checked against the package's own tables.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  config_format: { type: integer, const: 2, default: 2 }
  samples: { type: [string, "null"], default: null }
  readings: { type: [string, "null"], default: null }
  missing: { type: array, items: { type: string }, default: [] }
  model: { type: [string, "null"], default: null }
  by: { type: [string, "null"], default: null }
  outdir: { type: string, minLength: 1, default: results }
  data_note: { type: [string, "null"], maxLength: 120, default: null }
  simulated_images: { type: integer, minimum: 2, maximum: 9999, default: 14 }
  seed: { type: integer, minimum: 0, maximum: 4294967295, default: 0 }

  channel: { type: [string, "null"], enum: [luminance, red, green, blue, null], default: null }
  calcium_label: { type: [string, "null"], default: null }
  region_label: { type: [string, "null"], default: null }
  region_behind_mm: { type: [number, "null"], minimum: 0, maximum: 20, default: null }
  region_ahead_mm: { type: [number, "null"], minimum: 1, maximum: 80, default: null }
  find_landmarks: { type: [boolean, "null"], default: true }

  scales:
    type: array
    items: { type: number, exclusiveMinimum: 0 }
    minItems: 1
    maxItems: 8
    default: [0.5, 1, 2]
  scale_unit: { type: string, enum: [mm, px], default: mm }
  points_per_image: { type: integer, minimum: 20, maximum: 100000, default: 5000 }

  feature_sets:
    type: array
    items: { type: string }
    minItems: 1
    uniqueItems: true
    default: [derivatives, all]
  metrics:
    type: array
    items: { type: string }
    minItems: 1
    default: [euclidean, theoretical, normalized, empirical, optimized]
  votes: { type: array, items: { type: string }, minItems: 1, default: [knn] }
  neighbors: { type: integer, minimum: 1, maximum: 1000, default: 101 }
  folds:
    type: [integer, string]
    minimum: 2
    pattern: ^leave-one-out$
    default: leave-one-out
  max_reference_points: { type: integer, minimum: 100, maximum: 2000000, default: 100000 }

  detector:
    type: object
    additionalProperties: false
    default: {}
    properties:
      feature_set: { type: string, default: learnt }
      metric: { type: string, default: optimized }
      vote: { type: string, default: knn }
      neighbors: { type: integer, minimum: 1, maximum: 1000, default: 150 }
      second_pass: { type: boolean, default: true }

  min_deposit_mm2: { type: [number, "null"], minimum: 0, default: null }
  category_cutoffs:
    type: [array, "null"]
    items: { type: integer, minimum: 1, maximum: 24 }
    minItems: 2
    maxItems: 2
    default: null

  hubness_data: { type: [string, "null"], default: null }
  hubness_neighbors: { type: integer, minimum: 2, maximum: 1000, default: 10 }
  hubness_distance: { type: string, enum: [euclidean, cosine], default: euclidean }
  hubness_folds: { type: integer, minimum: 2, maximum: 100, default: 10 }
  hubness_repeats: { type: integer, minimum: 1, maximum: 100, default: 10 }
  hubness_score: { type: string, enum: [accuracy, balanced_accuracy, macro_f1], default: accuracy }
