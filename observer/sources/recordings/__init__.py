"""Reading and playing recordings of a terminal."""
