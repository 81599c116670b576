from ._base.errors import InputError as InputError
from .classifier import AdaptiveKNNClassifier as AdaptiveKNNClassifier
from .classifier import MetricTransformer as MetricTransformer
from .detector import analyse as analyse
from .detector import load_model as load_model
from .detector.spine import find_spine as find_spine
from .evaluation.readings import read_readings as read_readings
from .io import read_radiograph as read_radiograph
from .neighbors import NeighborIndex as NeighborIndex
from .results.evaluating import evaluate as evaluate
from .results.predicting import predict as predict

__version__: str
