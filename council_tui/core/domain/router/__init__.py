"""Choosing the real model before each request of the virtual one."""
