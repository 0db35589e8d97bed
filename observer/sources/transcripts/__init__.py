"""What all transcript readers share, and which transcript belongs to a pane."""
