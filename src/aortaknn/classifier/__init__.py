"""The metrics and votes as scikit-learn estimators."""

from aortaknn.classifier.estimator import AdaptiveKNNClassifier
from aortaknn.classifier.transformer import MetricTransformer

__all__ = ["AdaptiveKNNClassifier", "MetricTransformer"]
