"""Running tmux, and reading its panes."""
