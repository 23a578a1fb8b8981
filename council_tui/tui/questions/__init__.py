"""An expert's questions, and alerting the user to them."""
