"""Pure: observations in, facts out."""
