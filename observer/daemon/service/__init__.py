"""Only the path under which the first release started its supervisor."""
