"""Pure: a capsule in, text out."""
