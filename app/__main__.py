import sys

from wiregrad.cli import main

sys.exit(main())
