"""What commands do, apart from parsing their arguments and printing."""
