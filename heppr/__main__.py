"""``python -m heppr``."""

from heppr.cli import main

if __name__ == "__main__":
    main()
