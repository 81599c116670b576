"""`export`: a copy of the results that identifies nobody."""
