"""One film's result as pictures, drawn with Pillow."""
