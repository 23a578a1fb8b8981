"""The base classes of the screens that fill the terminal."""
