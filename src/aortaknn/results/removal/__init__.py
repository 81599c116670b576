"""`remove`: taking a patient or a film out of a folder of results."""
