"""`python -m fastrec`."""

from fastrec.cli import main

if __name__ == "__main__":
    main()
