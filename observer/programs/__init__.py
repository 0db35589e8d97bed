"""One folder for each agent program, and the registry that lists them."""
