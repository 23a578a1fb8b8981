"""Seating experts and handing work from one to the next."""
