"""What does an expert's work, behind one interface."""
