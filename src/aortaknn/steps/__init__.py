"""One thin step for each workflow rule: a module whose `run` takes the rule's settings and files."""
