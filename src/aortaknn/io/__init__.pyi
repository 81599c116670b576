from .loading import load_film as load_film
from .names import file_token as file_token
from .options import ReadOptions as ReadOptions
from .radiograph import Radiograph as Radiograph
from .radiograph import read_radiograph as read_radiograph
from .sheet import SheetRow as SheetRow
from .sheet import read_sheet as read_sheet
