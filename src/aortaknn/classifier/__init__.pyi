from .estimator import AdaptiveKNNClassifier as AdaptiveKNNClassifier
from .transformer import MetricTransformer as MetricTransformer
