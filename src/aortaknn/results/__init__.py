"""A folder of results: a record of each film and reading, and the tables, figures and report of them."""
