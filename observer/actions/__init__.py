"""What touches an agent: starting it again, typing to it, and doing either unasked."""
