"""Remaking the learnt filters. Nothing at run time imports this package, and only it imports PyTorch."""
