"""``python -m nngraph``."""

from nngraph.cli import main

if __name__ == "__main__":
    main(prog_name="nngraph")
