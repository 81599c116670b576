"""Fitting a study's detectors with patients held out; and, in `bundled`, remaking the bundled files."""
