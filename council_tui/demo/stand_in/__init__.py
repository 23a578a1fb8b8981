"""A scripted model behind a real HTTP server, for the demo and the tests."""
