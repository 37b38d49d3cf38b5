#!/usr/bin/env python
"""The `wbcportal` command, under the name that Django's users know."""

from wbcportal.cli import main

if __name__ == "__main__":
    main()
