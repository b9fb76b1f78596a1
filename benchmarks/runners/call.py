"""Call a function of rlexp's Python API: `NAME ARGUMENTS KEYWORDS`, the last two in JSON."""

import json
import sys

import rlexp

if __name__ == "__main__":
    name, arguments, keywords = sys.argv[1:]
    getattr(rlexp, name)(*json.loads(arguments), **json.loads(keywords))
