"""The watched agents: who sits in which pane, and each one's transcript and environment."""
