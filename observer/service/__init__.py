"""Runs the daemon under systemd, launchd or a tmux session of its own."""
