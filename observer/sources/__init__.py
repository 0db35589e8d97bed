"""Readers of the outside world: tmux, processes, transcripts, git and recordings."""
