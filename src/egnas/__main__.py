"""`python -m egnas`"""

from egnas.cli import main

main()
