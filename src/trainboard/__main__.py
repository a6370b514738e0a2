"""`python -m trainboard`."""

from trainboard.cli import main

main()
