"""One expert at work: its prompt, its tools, its loop and its questions."""
