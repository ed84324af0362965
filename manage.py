#!/usr/bin/env python
from chatproject.cli import main

if __name__ == "__main__":
    main()
