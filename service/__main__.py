"""`python -m tapshift.service` is the `tapshift` command."""

from tapshift.service.cli import main

if __name__ == "__main__":
    main()
