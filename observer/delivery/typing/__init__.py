"""Typing into an agent's pane, which is always opted into."""
