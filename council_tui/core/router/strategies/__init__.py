"""When the router changes from one model to another."""
