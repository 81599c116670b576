from .cohort import cohort_rows as cohort_rows
from .cohort import write_sheet as write_sheet
from .files import write_film as write_film
from .insertion import insert_calcium as insert_calcium
from .radiograph import simulate_film as simulate_film
