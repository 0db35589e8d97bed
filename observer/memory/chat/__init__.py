"""Import and export for an agent in a chat workspace, where no daemon can run and files are read-only."""
