"""One agent: who it is, the phases of its life, its settings, and the pipeline that turns what it does into rows."""
