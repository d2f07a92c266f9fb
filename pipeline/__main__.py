import sys

from tablelink.pipeline.cli import main

sys.exit(main())
