"""Running git, and reading and writing what it stores."""
