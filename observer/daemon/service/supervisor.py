"""The supervisor under its first name, which the pane of a tmux service from that release still has as its command."""

from observer.service.supervisor import main

if __name__ == "__main__":
    main()
