"""What every other package stands on: errors, threads, seeds, digests and atomic writes."""
