"""`Council.doctor`: what is wrong on this machine and in the settings, and how to mend it."""
