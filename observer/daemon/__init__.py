"""What runs only in the daemon: the loop, polling, the socket, the hook's handler, notifying and automatic typing."""
