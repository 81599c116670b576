from .analysis import Analysis as Analysis
from .analysis import analyse as analyse
from .detector import Detector as Detector
from .method import Detection as Detection
from .method import Recipe as Recipe
from .model import Model as Model
from .model_file import load_model as load_model
from .model_file import save_model as save_model
