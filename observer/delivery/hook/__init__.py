"""`tmbridge hook`, which an agent program runs to get its warm start."""
