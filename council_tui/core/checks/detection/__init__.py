"""The places in a project where a test command can be found."""
