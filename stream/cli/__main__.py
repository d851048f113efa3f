"""`python -m stream.cli`, for where the `facestream` command is not on the path."""

from stream.cli import main

if __name__ == "__main__":
    main()
