"""Run the ``geospiza`` command as ``python -m geospiza``."""

from geospiza.cli.app import main

if __name__ == "__main__":
    main()
