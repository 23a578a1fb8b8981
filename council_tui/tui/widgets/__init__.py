"""The panes, bars and fields that any feature can use."""
