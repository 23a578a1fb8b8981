"""Reading each test's result from the project's own test runner."""
