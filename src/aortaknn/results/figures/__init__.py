"""Tables → pictures. Import the module that you need: each loads Matplotlib."""
