"""`python -m onlinefc`."""

from onlinefc.cli import main

if __name__ == "__main__":
    main(prog_name="onlinefc")
