"""The dialogs that any feature can use."""
