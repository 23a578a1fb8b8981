"""Each API's requests and replies."""
