"""Speed on this machine. docs/speed.md has the method."""
