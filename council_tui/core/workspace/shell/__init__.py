"""An expert's shell, whose background commands outlast a call."""
